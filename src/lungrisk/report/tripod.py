"""Which items of TRIPOD+AI (Collins 2024) a run answers. Those for developing a model do not apply."""

from dataclasses import dataclass

from lungrisk.validation.findings import Study


@dataclass(frozen=True)
class Item:
    number: str
    topic: str
    # What the report gives, and what only the author can.
    here: str = ""
    left: str = ""


def tripod_items(study: Study) -> list[Item]:
    several = len(study.cohorts) > 1
    has_groups = any(analysis.rows("subgroup_ranking") for _, analysis in study.analyses)
    is_resampled = study.design.resamples > 0
    return [
        Item("1-4", "Title, abstract, background, aims", left="All."),
        Item("5, 6a", "Data and setting", "The hash of each file.", "Source, dates and centres."),
        Item(
            "6b, 6c", "Eligibility, treatment", "Who was left out by this run.", "Entry to the cohort; any screening."
        ),
        Item("7", "Preparing the data", "Layout, checks and assumptions, in Methods.", "Any earlier cleaning."),
        Item("8", "Outcome", "Its horizon, censoring and competing death.", "How it was ascertained; blinding."),
        Item("9b, 9c", "Predictors", "Their distribution.", "How and when they were measured."),
        Item("10", "Study size", "People and events.", "Why that is enough."),
        Item("11", "Missing data", "The gaps, and how they were handled.", "Why values are missing."),
        Item(
            "12d, 23b",
            "Differences between sites",
            "Each cohort apart." * several,
            "Not examined; see --cohort." * (not several),
        ),
        Item("12e, 12g", "Measures; how risks were computed", "Methods, and each model's source."),
        Item("12f, 13, 24", "Updating; class imbalance", "No model was updated, and no class rebalanced."),
        Item(
            "14",
            "Fairness",
            "Subgroups at one threshold." * has_groups,
            "What the gaps mean." if has_groups else "All; see --by.",
        ),
        Item("16, 20c", "Against the development data", "Each model's population.", "The comparison."),
        Item("17-19", "Ethics, open science, public involvement", "The options, in run.json.", "The rest."),
        Item(
            "20a, 20b, 21",
            "People in each analysis",
            "The flow, the cohort table and each result's counts.",
            "Key dates.",
        ),
        Item(
            "23a",
            "Performance",
            "Estimates with intervals.",
            "" if is_resampled else "Intervals for ICI, PR-AUC and average net benefit need --resamples.",
        ),
        Item("25, 26, 27c", "Interpretation, limits, next steps", left="All."),
    ]
