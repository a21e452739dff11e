"""The Markdown that the generated pages share."""


def table(rows: list[list[str]]) -> str:
    header, *body = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def bullets(entries: dict[str, list[str]]) -> str:
    return "\n".join(
        f"- **{label}:**" + (" " if len(texts) == 1 else "\n  - ") + "\n  - ".join(texts)
        for label, texts in entries.items()
        if texts
    )


def fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


def link_to_heading(text: str, heading: str) -> str:
    anchor = heading.lower().replace(".", "").replace(" ", "-")
    return f"[{text}](#{anchor})"
