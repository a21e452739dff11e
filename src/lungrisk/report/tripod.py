"""Which items of TRIPOD+AI (Collins 2024) a run answers. Those for developing a model do not apply."""

from dataclasses import dataclass

from lungrisk.report.page_tables import SUBGROUP_RANKING
from lungrisk.validation.findings import Study


@dataclass(frozen=True)
class TripodItem:
    number: str
    topic: str
    given: str = ""
    left_to_author: str = ""


def tripod_items(study: Study) -> list[TripodItem]:
    has_several_cohorts = len(study.cohorts) > 1
    has_groups = any(analysis.rows(SUBGROUP_RANKING) for _, analysis in study.analyses)
    is_resampled = study.design.resamples > 0
    return [
        TripodItem("1-4", "Title, abstract, background, aims", left_to_author="All."),
        TripodItem("5, 6a", "Data and setting", "The hash of each file.", "Source, dates and centres."),
        TripodItem(
            "6b, 6c", "Eligibility, treatment", "Who was left out by this run.", "Entry to the cohort; any screening."
        ),
        TripodItem("7", "Preparing the data", "Layout, checks and assumptions, in Methods.", "Any earlier cleaning."),
        TripodItem("8", "Outcome", "Its horizon, censoring and competing death.", "How it was ascertained; blinding."),
        TripodItem("9b, 9c", "Predictors", "Their distribution.", "How and when they were measured."),
        TripodItem("10", "Study size", "People and events.", "Why that is enough."),
        TripodItem("11", "Missing data", "The missing values, and how they were handled.", "Why values are missing."),
        TripodItem(
            "12d, 23b",
            "Differences between sites",
            "Each cohort apart." if has_several_cohorts else "",
            "" if has_several_cohorts else "Not examined; see --cohort.",
        ),
        TripodItem("12e, 12g", "Measures; how risks were computed", "Methods, and each model's source."),
        TripodItem("12f, 13, 24", "Updating; class imbalance", "No model was updated, and no class rebalanced."),
        TripodItem(
            "14",
            "Fairness",
            "Subgroups at one threshold." if has_groups else "",
            "What the differences mean." if has_groups else "All; see --by.",
        ),
        TripodItem("16, 20c", "Against the development data", "Each model's population.", "The comparison."),
        TripodItem("17-19", "Ethics, open science, public involvement", "The options, in run.json.", "The rest."),
        TripodItem(
            "20a, 20b, 21",
            "People in each analysis",
            "The flow, the cohort table and each result's counts.",
            "Key dates.",
        ),
        TripodItem(
            "23a",
            "Performance",
            "Estimates with intervals.",
            "" if is_resampled else "Intervals for ICI, PR-AUC and average net benefit need --resamples.",
        ),
        TripodItem("25, 26, 27c", "Interpretation, limits, next steps", left_to_author="All."),
    ]
