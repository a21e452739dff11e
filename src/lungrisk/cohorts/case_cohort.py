"""A case-cohort file: who was taken for being a case, and whether the file bears out the design."""

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import USUAL_OUTCOMES
from lungrisk.errors import InputError, UsageError
from lungrisk.wording import people_count

# A subcohort's share of the cases is refused if a random sample would be as far out less often than this.
_BEYOND_CHANCE = 1e-6


def refuse_choosing_by_subcohort(named: NamedColumns, design: Design) -> None:
    """The weights make the sample stand for the cohort, but not its subcohort alone, which lacks most cases."""
    column = named.columns.get(design.subcohort or "")
    if column and column in (*named.plan.columns, *map(named.columns.get, named.groupings)):
        raise UsageError(
            f"{design.subcohort} says how people were sampled, so it cannot also choose or group them. To study the "
            "subcohort alone, keep it with --where and leave out --subcohort and --cohort-size."
        )


def subcohort_rows(named: NamedColumns, design: Design, frame: pl.DataFrame) -> pl.DataFrame:
    """For each row: whether it is in the subcohort, and its outcomes as recorded, whatever the horizon or censoring."""
    assert design.subcohort is not None
    mapping = named.plan.mapping
    outcomes = {}
    for event in dict.fromkeys((*USUAL_OUTCOMES, *design.outcomes)):
        outcomes[event] = np.zeros(frame.height, dtype=bool)
        if event in mapping.sources:
            outcomes[event] |= mapping.sources[event].read(frame, mapping.styles) == 1
        if f"{event}_date" in mapping.sources:
            outcomes[event] |= ~np.isnan(mapping.sources[f"{event}_date"].read(frame, mapping.styles))
    in_subcohort = pl.Series(named.flags(design.subcohort, frame), nan_to_null=True) == 1
    return pl.DataFrame({"in_subcohort": in_subcohort, "outcomes": pl.DataFrame(outcomes).to_struct()})


def case_cohort_rows(rows: pl.DataFrame, design: Design, table: str) -> pl.DataFrame:
    """The design of a whole file, from its `subcohort_rows` and whether `--where` kept each."""
    assert design.cohort_size is not None
    if design.cohort_size < rows.height:
        raise InputError(
            f"--cohort-size is {design.cohort_size:,}, but {table} has {rows.height:,} rows. Give the number of people "
            "in the whole cohort from which the subcohort was drawn, cases included."
        )
    if rows["in_subcohort"].fill_null(False).all() and rows.height < design.cohort_size:
        raise InputError(
            f"Everyone in {table} has {design.subcohort} = 1, so the cohort's other cases are missing. Add them; or, "
            "to study the subcohort alone, leave out --subcohort and --cohort-size."
        )
    is_case = _sampled_as_cases(rows)
    non_cases = rows["in_subcohort"].filter(~is_case)
    if non_cases.has_nulls():
        raise InputError(
            f"{design.subcohort} is empty for {people_count(non_cases.null_count())} of {table} without the outcome. "
            "Give 1 to each member of the subcohort, and remove any other non-case."
        )
    if not non_cases.all():
        raise InputError(
            f"{table} has {people_count(int((~non_cases).sum()))} with neither the outcome nor {design.subcohort} = 1, "
            "and a case-cohort sample holds only cases and the subcohort. Remove those rows from the file, or name the "
            "outcome that they were sampled for with --outcome. For a whole cohort, leave out --subcohort."
        )
    if non_cases.len() < 2 or not is_case.any():
        raise InputError(f"{table} needs cases, and a subcohort with two or more non-cases. Check its outcome.")
    sampled_share = non_cases.len() / (design.cohort_size - int(is_case.sum()))
    _refuse_unlikely_overlap(rows["in_subcohort"].filter(is_case), sampled_share, design, table)
    return rows.select("kept", is_case=is_case, cohort_size=pl.lit(design.cohort_size, pl.Int64))


def narrowed(design_rows: pl.DataFrame, stays: Bools) -> pl.DataFrame:
    """The same design, with only some of those that it kept. A part of a sample keeps the weights of the whole."""
    kept = design_rows["kept"].to_numpy().copy()
    kept[np.flatnonzero(kept)] = stays
    return design_rows.with_columns(kept=kept)


def _sampled_as_cases(rows: pl.DataFrame) -> pl.Series:
    """The rarest outcome that everyone outside the subcohort has; or else any outcome.

    In a sample of deaths, a survivor of lung cancer is there only by the luck of the subcohort, and stands for others.
    """
    outcomes = rows["outcomes"].struct.unnest()
    is_outside = ~rows["in_subcohort"].fill_null(False)
    usual = outcomes.select(pl.any_horizontal(USUAL_OUTCOMES)).to_series()
    candidates = [has for has in (*outcomes, usual) if has.any() and has.filter(is_outside).all()]
    return min(candidates, key=pl.Series.sum, default=outcomes.select(pl.any_horizontal(pl.all())).to_series())


def _refuse_unlikely_overlap(cases_in_subcohort: pl.Series, sampled_share: float, design: Design, table: str) -> None:
    """A random subcohort holds the same share of the cases as of the others, which tests `--cohort-size`."""
    from scipy.special import bdtr, bdtrc

    inside, cases = int(cases_in_subcohort.sum()), cases_in_subcohort.len()
    # Many files mark only the non-cases of the subcohort, which changes no weight.
    if inside and min(bdtr(inside, cases, sampled_share), bdtrc(inside - 1, cases, sampled_share)) < _BEYOND_CHANCE:
        raise InputError(
            f"The subcohort of {table} holds {inside / cases:.1%} of the cases, but with --cohort-size "
            f"{design.cohort_size:,} it holds {sampled_share:.1%} of the others, so it is no random sample of that "
            "cohort. Check the size, and that the file has every case. If only some cases were taken, or the subcohort "
            "was drawn within strata, give each person's weight with --weights instead."
        )
