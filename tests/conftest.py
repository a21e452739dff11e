import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from references import Reference

import lungrisk
from lungrisk.cli import main
from lungrisk.models.catalogue import published_models

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("LUNGRISK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """Public-use files that may not be passed on, so they are not in this repository."""
    if not REAL_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the real cohorts are absent: set LUNGRISK_TEST_DATA")
    return REAL_DATA


@pytest.fixture(scope="session", autouse=True)
def nothing_installed(tmp_path_factory):
    """No test depends on, or changes, what the developer has installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LUNGRISK_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def stopped_clock():
    """On a slow machine, a command would add lines of progress to what it prints."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lungrisk.cli.progress.monotonic", lambda: 0.0)
        yield


@pytest.fixture
def owl(real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("LUNGRISK_HOME", str(tmp_path / "home"))
    return lungrisk.install_model("owl", real_data / "owl/OWL_data.zip")


@pytest.fixture
def model(request):
    """For a test that is parametrised, indirectly, by model id."""
    if request.param == "owl":
        request.getfixturevalue("owl")
    return published_models()[request.param]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command line in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session", params=["", "_complete"], ids=["censored", "complete"])
def r(request):
    return Reference(request.param)


@pytest.fixture(scope="session")
def faults():
    """The folder of small files as people really save them."""
    return Path(__file__).parent / "faults" / "inputs"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The real command, on loopback. Whatever it is sent, it must say nothing more and leave nothing behind."""
    folder = tmp_path_factory.mktemp("served")
    command = [sys.executable, "-m", "lungrisk", "serve", "--port", "0"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(folder))
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    with process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.terminate()
        assert (process.stdout.read(), [*folder.iterdir()]) == ("", [])


@pytest.fixture(scope="module")
def browser():
    """For a module only, since Playwright's event loop would be in the way of other tests."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None or shutil.which("pdftotext") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install Chromium and pdftotext, and put them on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for test in items:
        if "browser" in test.fixturenames:
            test.add_marker("browser")
