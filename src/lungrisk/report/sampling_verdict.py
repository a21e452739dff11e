"""What the opening of a report says of how the people were sampled."""

from lungrisk.report.lead import Lead
from lungrisk.validation.findings import Analysis, Findings, Study


def about_sampling(study: Study, findings: Findings, analysis: Analysis) -> Lead | None:
    return None
