"""The manual's own configuration, on a manual of a few lines. `make docs` builds the real one."""

import shutil
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
INDEX = "# Manual\n\n## Guides\n\n- [First steps](how-to/first.md): read the [notice](../NOTICE.md) too\n"


def build(folder, pages):
    for name, text in {"index.md": INDEX, "../NOTICE.md": "Terms.", **pages}.items():
        path = folder / "docs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    for name in ("conf.py", "site.css"):
        shutil.copy(DOCS / name, folder / "docs")
    command = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", "docs", "site"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_each_fault_in_a_page_fails_the_build(tmp_path):
    faults = "[a](gone.md) [b](#no-anchor) [c](../index.md#no-heading)\n\n```{note}\nHello\n```\n\n# Second title\n"
    done = build(tmp_path, {"how-to/first.md": f"# First\n\n{faults}", "unlisted.md": "# Unlisted\n"})
    assert done.returncode == 1
    for named in ("gone.md", "no-anchor", "no-heading", "a directive", "exactly one title", "unlisted.md"):
        assert named in done.stderr


def test_the_site_is_searched_from_a_folder_and_loads_nothing_from_outside(browser, tmp_path):
    text = "# First\n\nCalibration needs --outcome.\n\n```csv people.csv\nage\n62\n```\n"
    done = build(tmp_path, {"how-to/first.md": text})
    assert (done.returncode, done.stderr) == (0, "")
    page = browser.new_page()
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "site/index.html").as_uri())
    assert page.locator(".sidebar-tree :is(.caption, a)").all_text_contents() == ["Guides", "First steps"]
    assert (tmp_path / "site" / page.get_by_role("link", name="notice").get_attribute("href")).read_text() == "Terms."
    page.fill(".sidebar-search", "calibration")
    page.press(".sidebar-search", "Enter")
    page.click("ul.search a")
    page.get_by_text("needs --outcome").wait_for()
    assert [url for url in requests if not url.startswith("file://")] == []
    assert errors == []
