"""Who is held out, and whether they are enough. They are set aside before anything is learned, even a gap's value."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.case_cohort import narrowed
from lungrisk.cohorts.cohort import Cohort
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.flow import LeftOut, Stage, Step, leave_out
from lungrisk.cohorts.follow_up import FollowUp
from lungrisk.cohorts.gather import Gathered
from lungrisk.cohorts.sampling import NOBODY_SAMPLED, has_enough_clusters, too_few_clusters
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData, TrainingSets
from lungrisk.errors import InputError
from lungrisk.files.table import ROW, Table
from lungrisk.stats.case_cohort import CaseCohort

# The id of the rule that `--holdout-where` becomes.
HOLDOUT_RULE = "held_out"
# With fewer, a test set's figures depend more on the seed than on the model.
FEWEST_TEST_CASES = 100


@dataclass(frozen=True)
class HoldoutSplit:
    training: TrainingData
    # Those held out who could be judged, without their predictors.
    test: TrainingData
    # By the row's position in the file.
    is_held_out: Bools
    is_training: Bools
    is_case: Bools
    # Of a case-cohort sample: the design of the whole file.
    case_cohort_rows: pl.DataFrame | None
    # The people at each step that has any, from all in the file.
    flow: dict[Step, int]


def split_people(gathered: Gathered, settings: Settings) -> tuple[HoldoutSplit, Cohort]:
    """With the cohort of the training people alone. The variables move there, so as not to be in memory twice."""
    cohort, tally, design = gathered.cohort, gathered.tally, gathered.asked.design
    everyone = _without_predictors(cohort)
    if settings.holdout_where:
        answers = cohort.answers[HOLDOUT_RULE]
    else:
        answers = _at_random(everyone, settings.held_share, design.seed)
    is_held = answers == 1
    unusable = _unusable(gathered, everyone)
    if settings.holdout_where and not is_held.any():
        raise InputError("--holdout-where is true of nobody. Check its values.")
    steps = {Step(Stage.HELD_OUT): is_held, Step(LeftOut.HOLDOUT_UNKNOWN): np.isnan(answers), **unusable}
    trains, set_aside = leave_out(cohort.size, steps)

    flow = {Step(Stage.IN_FILE): tally.rows_read}
    if tally.people < tally.rows_read:
        flow[Step(LeftOut.FAILS_WHERE)] = tally.rows_read - tally.people
    flow |= {step: int(rows.sum()) for step, rows in set_aside.items()}

    def by_row(flags: Bools) -> Bools:
        rows = np.zeros(tally.rows_read, dtype=bool)
        rows[gathered.is_kept] = flags
        return rows

    training_cohort = _moved_out(cohort, trains)
    training = replace(everyone.take(trains), values=training_cohort.traits, ranges=training_cohort.ranges)
    test = everyone.take(is_held & ~np.any(list(unusable.values()), axis=0))
    # One copy of the follow-up serves both.
    training_cohort.follow_up.update(dict.fromkeys(cohort.follow_up, training.follow_up))
    split = HoldoutSplit(
        training=training,
        test=test,
        is_held_out=by_row(is_held),
        is_training=by_row(trains),
        is_case=by_row(everyone.is_case),
        case_cohort_rows=cohort.design_rows if design.subcohort else None,
        flow=flow,
    )
    return split, training_cohort


def _without_predictors(cohort: Cohort) -> TrainingData:
    if cohort.follow_up:
        (follow_up,) = cohort.follow_up.values()
    else:
        follow_up = FollowUp(np.full(cohort.size, np.nan), None, np.zeros(cohort.size, dtype=bool))
    rows = pl.DataFrame() if cohort.design_rows is None else cohort.design_rows.filter("kept")
    if "cohort_size" in rows and cohort.survey:
        whole, places = cohort.survey
        assert isinstance(whole, CaseCohort)
        kept = whole.take(places)
        return TrainingData({}, follow_up, weights=kept.weights, clusters=None, strata=None, case_cohort=kept)
    return TrainingData(
        values={},
        follow_up=follow_up,
        weights=rows["weight"].to_numpy() if "weight" in rows else None,
        clusters=_numbered(rows, "stratum", "cluster") if "cluster" in rows else None,
        strata=_numbered(rows, "stratum") if "stratum" in rows else None,
    )


def _numbered(rows: pl.DataFrame, *columns: str) -> Indices:
    """From 0, by those of the columns that the rows have; -1 where any is empty."""
    labels = pl.selectors.by_name(*columns, require_all=False)
    ranks = pl.when(pl.all_horizontal(labels.is_not_null())).then(pl.struct(labels)).rank("dense")
    return rows.select(ranks.fill_null(0)).to_series().to_numpy().astype(np.intp) - 1


def _at_random(people: TrainingData, share: float, seed: int) -> Floats:
    """1 for those held out. A cluster stays whole."""
    units = people.size if people.clusters is None else int(people.clusters.max(initial=0)) + 1
    # A stream of its own, so that a cohort simulated with the same seed shares nothing with its split.
    is_held = np.random.default_rng([seed, 0, 1]).permutation(units) < round(share * units)
    return (is_held if people.clusters is None else is_held[people.clusters]).astype(float)


def _unusable(gathered: Gathered, everyone: TrainingData) -> dict[Step, Bools]:
    """Who can serve neither to train nor to test, whatever the recipe."""
    in_survey = np.ones(everyone.size, dtype=bool) if everyone.weights is None else everyone.weights > 0
    for codes in (everyone.strata, everyone.clusters):
        if codes is not None:
            in_survey &= codes >= 0
    if not in_survey.any():
        raise InputError(NOBODY_SAMPLED)
    steps = {
        Step(LeftOut.OUTSIDE_SURVEY): ~in_survey,
        Step(LeftOut.EARLIER_LUNG_CANCER): gathered.cohort.had_lung_cancer,
        Step(LeftOut.DIED_OR_LEFT): gathered.cohort.had_died_or_left,
    }
    if gathered.cohort.follow_up:
        steps[Step(LeftOut.OUTCOME_UNKNOWN)] = ~everyone.follow_up.known
    for reason, places in gathered.impossible.items():
        is_impossible = np.zeros(everyone.size, dtype=bool)
        is_impossible[places] = True
        steps[Step(LeftOut.IMPOSSIBLE_VALUE, reason)] = is_impossible
    return steps


def _moved_out(cohort: Cohort, rows: Bools) -> Cohort:
    """These people's variables, ranges and weights. `cohort` loses each variable as it is copied."""
    ranged = [name for name, (low, high) in cohort.ranges.items() if not np.isnan(np.fmax(low, high)[rows]).all()]
    weights = None
    if cohort.design_rows is not None and "weight" in cohort.design_rows:
        weights = cohort.design_rows.select("kept", "file", "weight").filter("kept").filter(pl.Series(rows))
    return Cohort(
        had_lung_cancer=cohort.had_lung_cancer[rows],
        had_died_or_left=cohort.had_died_or_left[rows],
        smoking_status=cohort.smoking_status[rows],
        follow_up={},
        traits={name: cohort.traits.pop(name)[rows] for name in list(cohort.traits)},
        lows={name: cohort.lows.pop(name)[rows] for name in ranged},
        highs={name: cohort.highs.pop(name)[rows] for name in ranged},
        design_rows=weights,
    )


def held_out_part(table: Table, is_held_out: Bools) -> Table:
    def is_kept(positions: pl.Series) -> pl.Series:
        return pl.Series(is_held_out[positions.to_numpy()])

    frame = table.frame.with_row_index(ROW).filter(pl.col(ROW).map_batches(is_kept, pl.Boolean, is_elementwise=True))
    # The rows are numbered anew, and so must be those that a joined file lacks.
    styles = {
        column: style if style.not_joined is None else replace(style, not_joined=style.not_joined[is_held_out])
        for column, style in table.styles.items()
    }
    design_rows = None if table.design_rows is None else narrowed(table.design_rows, is_held_out)
    name = f"the held-out part of {table.name}"
    return replace(table, name=name, frame=frame.drop(ROW), styles=styles, design_rows=design_rows)


def _has_too_few_clusters(people: TrainingData) -> bool:
    if people.clusters is None or not people.size:
        return False
    return people.cluster_count < 2 or not has_enough_clusters(people.survey)


def why_not_to_hold_out(split: HoldoutSplit, sets: TrainingSets, design: Design) -> str | None:
    """What the random quarter would lack, as the end of a sentence; None if it will do."""
    test_cases = split.test.cases_within(design.horizon)
    training_cases = split.training.cases_within(design.horizon)
    # The recipe would leave out the same share of the test cases as of the others. That takes an imputation to know.
    if test_cases >= FEWEST_TEST_CASES and training_cases:
        test_cases = round(test_cases * sets[0].cases_within(design.horizon) / training_cases)
    if test_cases < FEWEST_TEST_CASES:
        return f"under {FEWEST_TEST_CASES} cases"
    if _has_too_few_clusters(split.test) or _has_too_few_clusters(split.training):
        return "too few clusters"
    return None


def require_clusters_in_each_part(split: HoldoutSplit, design: Design) -> None:
    cure = "Give --holdout 0, which uses them all." if split.test.size else ""
    for who, people in {"the training people": split.training, "the people held out": split.test}.items():
        if _has_too_few_clusters(people):
            effective = people.survey.effective_clusters if people.cluster_count > 1 else None
            raise too_few_clusters(design, people.cluster_count, who, cure, effective)
