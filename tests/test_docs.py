"""Each page's examples run in order, in an empty folder. A block such as ```csv people.csv is saved first."""

import doctest
import re
import runpy
import shlex
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

import lungrisk.spark
from lungrisk.cli import main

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


def links_and_anchors(page):
    """As a git host reads the page. It numbers the repeats of a heading."""
    links, anchors = [], []
    repeats = Counter()
    tokens = MarkdownIt("commonmark").enable("table").parse(read(page))
    for before, token in pairwise(tokens):
        parts = token.children or []
        links += [part.attrs.get("href") or part.attrs["src"] for part in parts if part.type in ("link_open", "image")]
        if before.type == "heading_open":
            heading = "".join(part.content for part in parts)
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            anchors.append(f"{anchor}-{repeats[anchor]}" if repeats[anchor] else anchor)
            repeats[anchor] += 1
    return links, anchors


def test_links_lead_somewhere():
    """The site's build does not read the README or the changelog, and accepts some anchors that a git host lacks."""
    parsed = cache(links_and_anchors)
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        links, _ = parsed(page)
        for link in map(urlsplit, links):
            if link.scheme:
                continue
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            if not target.exists() or (link.fragment and unquote(link.fragment) not in parsed(target)[1]):
                broken.append(f"{page.relative_to(ROOT)}: {link.geturl()}")
    assert not broken, "\n".join(broken)


def test_the_reference_pages_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert read(path) == text, "run `make docs`"


def test_the_reference_gives_every_option_under_its_command_or_a_shared_heading():
    page = read(ROOT / "docs/reference/commands.md")
    sections = dict(section.split("\n", 1) for section in page.split("\n### "))
    commands = main.commands | {f"models {name}": command for name, command in main.commands["models"].commands.items()}
    for name, command in commands.items():
        section = sections[f"lungrisk {name}"]
        shared = [text for heading, text in sections.items() if f"[{heading.lower()}](#" in section]
        listed = set()
        for text in [section, *shared]:
            for cell in re.findall(r"^- \*\*`(.+?)`|^These rarer (.+)", text, re.MULTILINE):
                listed.update(re.findall(r"(?<![\w-])--?[a-z][\w-]*", "".join(cell)))
        options = [option for option in command.get_params(click.Context(command)) if isinstance(option, click.Option)]
        spellings = {spelling for option in options for spelling in option.opts + option.secondary_opts}
        assert listed == spellings - {"-h", "--help"}, name


def test_the_reference_gives_every_public_name():
    listed = re.findall(r"^#{3,4} (?:class )?(\w+\.[\w.]+)$", read(ROOT / "docs/reference/library.md"), re.MULTILINE)
    modules = {"lungrisk": lungrisk, "stats": lungrisk.stats, "lungrisk.spark": lungrisk.spark}
    public = {f"{prefix}.{name}" for prefix, module in modules.items() for name in module.__all__}
    assert sorted(listed) == sorted(public - {"lungrisk.stats", "lungrisk.__version__"})


def test_the_contributing_page_names_code_that_exists():
    page, source = read(ROOT / "docs/contributing.md"), ROOT / "src/lungrisk"
    places = re.findall(r"`(?:\w+\.)?(\w+)` (?:in|from) `([\w/]+\.py)`", page)
    assert len(places) > 15
    for name, path in places:
        assert re.search(rf"def {name}\(|^{name}[: ]", read(source / path), re.MULTILINE), f"{name} in {path}"
    for path in re.findall(r"`(\w+/[\w/]*(?:\.py|/))`", page):
        assert (source / path).exists() or (ROOT / path).exists(), path
