"""Whether a study imputes, and its cohorts in one imputed set."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from lungrisk.cohorts.design import Design
from lungrisk.cohorts.imputation.chain import FEWEST_DONORS, Imputer, Values
from lungrisk.cohorts.imputation.sets import imputed_cohort, imputer_for, rows_by_file
from lungrisk.people.vocabulary import CURRENT, FORMER, VARIABLES
from lungrisk.threads import in_threads
from lungrisk.validation.comparison import OnResample
from lungrisk.validation.intake import Intake
from lungrisk.wording import listed

IMPUTING = "imputation"
# The next set is drawn while one is studied, unless memory is dearer than that time.
_MOST_PEOPLE_DRAWN_AHEAD = 12_000_000


def imputed_sets(intakes: Sequence[Intake], design: Design, on_resample: OnResample | None) -> Iterator[list[Intake]]:
    """The cohorts in each imputed set; or once, as they are, if nothing is imputed."""
    imputer = imputer_if_needed(intakes, design)
    if imputer is None:
        yield list(intakes)
        return
    numbers = range(1, design.imputations + 1)
    if imputer.size <= _MOST_PEOPLE_DRAWN_AHEAD:
        draws = in_threads(imputer.draw, numbers, ahead=1)
    else:
        draws = (imputer.draw(number) for number in numbers)
    with closing(draws):
        for number in numbers:
            if on_resample:
                on_resample(IMPUTING, number, design.imputations)
            # Neither the draws nor the set gets a name, which would keep it in memory for longer.
            yield completed(intakes, imputer, next(draws), is_first=number == 1)


def imputer_if_needed(intakes: Sequence[Intake], design: Design) -> Imputer | None:
    """None if no gap that matters can be filled."""
    if not design.imputes or not any(intake.gathered.records for intake in intakes):
        return None
    imputer = imputer_for({intake.name: intake.gathered for intake in intakes}, design)
    lacking = {name for intake in intakes for name in intake.lacking}
    matters = lacking.intersection(imputer.filled) or imputer.ranges.keys() & imputer.targets
    return imputer if matters else None


def completed(intakes: Sequence[Intake], imputer: Imputer, drawn: dict[str, Values], *, is_first: bool) -> list[Intake]:
    """A pooled study says what its first set says, so only that one gets the warnings."""
    rows_of = rows_by_file({intake.name: intake.gathered for intake in intakes})
    finished = []
    for intake in intakes:
        rows = rows_of[intake.name]
        warnings = [*_borrowing(intake, rows, imputer), *imputer.warnings()] if is_first else []
        source = replace(intake.source, imputed=tuple(imputer.counts), warnings=(*warnings, *intake.source.warnings))
        cohort = imputed_cohort(intake.gathered, {name: values[rows] for name, values in drawn.items()})
        finished.append(replace(intake, cohort=cohort, source=source))
    return finished


def _borrowing(intake: Intake, rows: slice, imputer: Imputer) -> list[str]:
    """Says what this cohort has from the others, for everyone or for one kind of smoker."""
    borrowed = []
    for name in imputer.targets:
        donors, gaps = imputer.donors(name)[rows], imputer.gaps(name)[rows]
        if donors.sum() < FEWEST_DONORS and gaps.any():
            borrowed.append(name)
            continue
        for status in (FORMER, CURRENT):
            has_status = intake.cohort.smoking_status == status
            is_absent = donors[has_status].sum() < FEWEST_DONORS < gaps[has_status].sum()
            if is_absent and (name, status) not in imputer.unasked:
                borrowed.append(f"{name} of {VARIABLES['smoking_status'].levels[status]} smokers")
    if not borrowed:
        return []
    return [f"Absent from {intake.name}, or nearly, and imputed from the other cohorts: {listed(borrowed)}."]
