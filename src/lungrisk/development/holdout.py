"""Whether the people held out are enough to judge a model on."""

from lungrisk.cohorts.design import Design
from lungrisk.cohorts.sampling import has_enough_clusters, too_few_clusters
from lungrisk.development.training import HoldoutSplit, TrainingData, TrainingSets

# With fewer, a test set's figures depend more on the seed than on the model.
FEWEST_TEST_CASES = 100


def _has_too_few_clusters(people: TrainingData) -> bool:
    if people.clusters is None or not people.size:
        return False
    return people.cluster_count < 2 or not has_enough_clusters(people.survey)


def why_not_to_hold_out(split: HoldoutSplit, sets: TrainingSets, design: Design) -> str | None:
    """What the random quarter would lack, as the end of a sentence; None if it will do."""
    cases = split.test.cases_within(design.horizon)
    # The recipe would leave out the same share of the test cases as of the others. That takes an imputation to know.
    if cases >= FEWEST_TEST_CASES and (recorded := split.training.cases_within(design.horizon)):
        cases = round(cases * sets[0].cases_within(design.horizon) / recorded)
    if cases < FEWEST_TEST_CASES:
        return f"under {FEWEST_TEST_CASES} cases"
    if _has_too_few_clusters(split.test) or _has_too_few_clusters(split.training):
        return "too few clusters"
    return None


def require_clusters(split: HoldoutSplit, design: Design) -> None:
    cure = "Give --holdout 0, which uses them all." if split.test.size else ""
    for who, people in {"the training people": split.training, "the people held out": split.test}.items():
        if _has_too_few_clusters(people):
            effective = people.survey.effective_clusters if people.cluster_count > 1 else None
            raise too_few_clusters(design, people.cluster_count, who, cure, effective)
