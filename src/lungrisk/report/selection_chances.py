"""What the summary and the report of `select` say of the chances."""

from lungrisk.selection.findings import SelectionFindings


def about_chances(findings: SelectionFindings) -> dict[str, str]:
    """Sentences, by their heading on the page."""
    return {}


def chances_files(findings: SelectionFindings) -> tuple[dict[str, str], str]:
    """The report's tables and figures by their path, and the section of the page."""
    return {}, ""
