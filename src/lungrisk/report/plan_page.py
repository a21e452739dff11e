from lungrisk.planning.findings import PlanFindings
from lungrisk.report.record import Run


def page_files(findings: PlanFindings, run: Run) -> dict[str, bytes]:
    return {"report.html": b""}
