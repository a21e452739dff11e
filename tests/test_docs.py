"""Each page's examples run in order, in an empty folder. A block such as ```csv people.csv is saved first."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(console|pycon)", read(page))],
    ids=lambda page: f"{page.parent.name}/{page.stem}",
)
def test_examples_do_what_the_page_shows(page, run, request):
    if re.search(r"-m \S*owl", read(page)):
        request.getfixturevalue("owl")
    names = {}
    for kind, file_name, text in BLOCK.findall(read(page)):
        if file_name:
            Path(file_name).write_text(text, encoding="utf-8")
        elif kind == "pycon":
            session = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(session, clear_globs=False).failed
            names = session.globs
        elif kind == "console":
            for example in re.split(r"^\$ lungrisk ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = example.partition("\n")
                done = run(*shlex.split(command))
                assert done.exit_code == (2 if shown.startswith("Error:") else 0), done.output
                printed = done.stdout or done.stderr
                assert not shown or doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", read(page)):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_reference_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert read(path) == text, "run `make docs`"


def test_the_contributing_page_names_code_that_exists():
    page, source = read(ROOT / "docs/contributing.md"), ROOT / "src/lungrisk"
    places = re.findall(r"`(?:\w+\.)?(\w+)` (?:in|from) `([\w/]+\.py)`", page)
    assert len(places) > 15
    for name, path in places:
        assert re.search(rf"def {name}\(|^{name} =", read(source / path), re.MULTILINE), f"{name} in {path}"
    for path in re.findall(r"`(\w+/[\w/]*(?:\.py|/))`", page):
        assert (source / path).exists() or (ROOT / path).exists(), path
