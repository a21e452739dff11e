from lungrisk.planning.findings import PlanFindings


def plan_summary(findings: PlanFindings) -> str:
    return ""
