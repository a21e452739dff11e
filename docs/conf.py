"""Sphinx builds the manual from plain Markdown into a site that needs no network. `make docs` runs it strictly."""

import os
import re

from docutils import nodes
from pygments.lexers import TextLexer
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.logging import getLogger

from lungrisk.version import __version__

project = "lungrisk"
release = __version__
extensions = ["myst_parser"]
myst_heading_anchors = 6
# They would turn the two hyphens of an option into a dash.
smartquotes = False
highlight_language = "text"

html_theme = "furo"
html_title = f"lungrisk {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
html_use_index = False
# A summary is fetched from each page found, which browsers forbid under file://.
html_show_search_summary = False

_log = getLogger(__name__)
_LISTED_PAGE = re.compile(r"^- \[(.+?)\]\(([\w/-]+)\.md\)", re.MULTILINE)


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """Each list of pages in index.md becomes a part of the sidebar, named by its heading.

    Sphinx then warns of any page that is in no list.
    """
    if page != app.config.root_doc:
        return
    for section in re.split(r"^#+ ", source[0], flags=re.MULTILINE):
        heading, _, text = section.partition("\n")
        entries = "\n".join(f"{title} <{path}>" for title, path in _LISTED_PAGE.findall(text))
        if entries:
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {heading}\n\n{entries}\n```\n"


def copy_outside_pages(app: Sphinx, document: nodes.document) -> None:
    """MyST copies a linked file into the site, but takes any Markdown for a page, even if it is outside docs/."""
    for link in list(document.findall(addnodes.pending_xref)):
        if link["refdomain"] == "doc" and link["reftarget"] not in app.env.found_docs:
            path = os.path.relpath(app.srcdir / f"{link['reftarget']}.md", app.srcdir)
            link.replace_self(addnodes.download_reference("", "", *link.children, reftarget=f"/{path}"))


def refuse_directives(app: Sphinx, page: str, source: list[str]) -> None:
    if re.search(r"^ *```+\{", source[0], re.MULTILINE):
        _log.warning("A git host cannot show a directive. Use plain Markdown.", location=page)


def require_one_title(app: Sphinx, document: nodes.document) -> None:
    titles = [child for child in document.children if isinstance(child, nodes.section)]
    if len(titles) != 1:
        _log.warning("A page needs exactly one title, and this has %d.", len(titles), location=app.env.docname)


def setup(app: Sphinx) -> None:
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", refuse_directives)
    app.connect("source-read", add_navigation)
    app.connect("doctree-read", require_one_title)
    # Before Sphinx collects the files to copy.
    app.connect("doctree-read", copy_outside_pages, priority=400)
