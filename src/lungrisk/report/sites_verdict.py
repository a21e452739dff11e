"""What the opening of a report says of how far several cohorts agree."""

from lungrisk.report.lead import Lead
from lungrisk.validation.findings import Analysis, Findings, Study


def about_sites(study: Study, findings: Findings, analysis: Analysis) -> Lead | None:
    return None
