"""Write the reference pages from the source. A test fails while they are out of date."""

from pathlib import Path

from generators.commands import commands
from generators.declarations import metrics, models, rules, variables
from generators.library import library

NOTICE = "<!-- Written by `make docs`. Change the source, or docs/generators/, and not this page. -->"


def pages() -> dict[Path, str]:
    return {
        Path(__file__).parent / "reference" / f"{page.__name__}.md": "\n\n".join([NOTICE, *page()]) + "\n"
        for page in (commands, library, variables, models, rules, metrics)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
