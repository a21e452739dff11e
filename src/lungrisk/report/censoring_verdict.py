"""What the opening of a report says of censoring that depends on risk, and of a lag."""

from lungrisk.report.lead import Lead
from lungrisk.validation.findings import Analysis, Findings, Study


def about_censoring(study: Study, findings: Findings, analysis: Analysis) -> Lead | None:
    return None
