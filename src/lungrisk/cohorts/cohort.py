"""A cohort: only the few arrays that the statistics need of its people."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.follow_up import FollowUp
from lungrisk.cohorts.sampling import FEWEST_CLUSTERS, NOBODY_SAMPLED
from lungrisk.errors import InputError, UsageError
from lungrisk.people.reasons import Reason
from lungrisk.people.vocabulary import NEVER
from lungrisk.scoring.coverage import count_notes
from lungrisk.scoring.plan import Scored
from lungrisk.stats.case_cohort import CaseCohort

EVER_SMOKERS, EVERYONE = "ever_smokers", "everyone"
NOT_SCORED, NOTED = "not scored", "scored with a note"
# The trait that holds the upper end of an age that has a range.
OLDEST = "age_high"
# The traits of a nested case-control study: the number of each person's set, and 1 for its case.
MATCHED_SET, IS_CASE_OF_SET = "matched set", "is case of set"
# The trait of a plan that is 1 for those whom `select` would exclude.
IS_EXCLUDED = "is excluded"
# The variables of the cohort table, with their labels. They also help to impute the others.
DESCRIBED = {
    "age": "Age, years",
    "sex": "Sex",
    "smoking_status": "Smoking",
    "cigarettes_per_day": "Cigarettes a day, ever-smokers",
    "smoking_years": "Years smoked, ever-smokers",
    "pack_years": "Pack-years, ever-smokers",
    "quit_years": "Years since quitting, former smokers",
    "bmi": "BMI, kg/m²",
    "race": "Race",
    "ethnicity": "Ethnicity",
    "education": "Education",
    "townsend": "Townsend score",
    "imd_decile": "Deprivation decile",
    "copd": "COPD, emphysema or bronchitis",
    "pneumonia": "Pneumonia",
    "asbestos": "Asbestos exposure",
    "personal_cancer": "Earlier cancer",
    "family_lung_cancer": "Family history of lung cancer",
}
Values = NDArray[np.floating[Any]]
# By population, result column and NOT_SCORED or NOTED: the people for each reason.
NoteCounts = dict[tuple[str, str, str], Counter[Reason]]


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """Everyone whom `--where` kept, of one file or of several."""

    had_lung_cancer: Bools
    had_died_or_left: Bools
    smoking_status: Values
    risks: dict[str, Floats] = field(default_factory=dict)
    answers: dict[str, Floats] = field(default_factory=dict)
    follow_up: dict[str, FollowUp]
    # Variables, held as the `Purpose` of gathering says, and the marker.
    traits: dict[str, Values]
    # The ends of the ranges of values that are to be imputed. NaN is an open end, or no range.
    lows: dict[str, Values]
    highs: dict[str, Values]
    # Other columns that make groups; and the variable that each name in an option means.
    words: dict[str, pl.Series] = field(default_factory=dict)
    meanings: Mapping[str, str] = field(default_factory=dict)
    # The names that each of `--by` crosses.
    crossings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The survey's design, for those whom `--where` left out as well.
    design_rows: pl.DataFrame | None
    notes: NoteCounts = field(default_factory=dict)
    # In an imputed set: the same people as they were recorded.
    observed: "Cohort | None" = None
    # By result column, once they have been asked for.
    ranks: dict[str, NDArray[np.uint32]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.had_lung_cancer.size

    @property
    def ranges(self) -> dict[str, tuple[Values, Values]]:
        return {name: (low, self.highs[name]) for name, low in self.lows.items()}

    @cached_property
    def survey(self) -> tuple[stats.Survey, Indices] | None:
        """The whole sample's, and each person's place in it: -1 without a weight above 0, a stratum or a cluster."""
        if self.design_rows is None:
            return None
        if "cohort_size" in self.design_rows:
            case_cohort = CaseCohort(self.design_rows["is_case"], self.design_rows["cohort_size"][0])
            return case_cohort, np.flatnonzero(self.design_rows["kept"])
        design = self.design_rows if "weight" in self.design_rows else self.design_rows.with_columns(weight=1.0)
        is_whole = design.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
        rows = design.filter(is_whole)
        if not (rows["weight"] > 0).any():
            raise InputError(NOBODY_SAMPLED)
        strata = rows.select(pl.struct(pl.selectors.by_name("file", "stratum", require_all=False)).rank("dense"))
        clusters = rows["cluster"].rank("dense") if "cluster" in rows else None
        places = np.where(is_whole & (design["weight"] > 0), is_whole.cum_sum().cast(pl.Int64) - 1, -1)
        survey = stats.Survey(
            rows["weight"], strata=strata.to_series(), clusters=clusters, fewest_clusters=FEWEST_CLUSTERS
        )
        return survey, places[design["kept"].to_numpy()]


def notes_of(scored: Scored, had_lung_cancer: Bools) -> NoteCounts:
    is_smoker = scored.people["smoking_status"] > NEVER
    notes = {}
    for population, members in {EVERYONE: ~had_lung_cancer, EVER_SMOKERS: ~had_lung_cancer & is_smoker}.items():
        for column, risks in scored.risks.items():
            notes[population, column, NOT_SCORED] = count_notes(risks.reasons, members)
            notes[population, column, NOTED] = count_notes(risks.notes, members)
    return notes


def joined_batches(batches: Sequence[Cohort]) -> Cohort:
    """They are emptied as they are joined, which keeps a file from being in memory twice."""
    designs = [batch.design_rows for batch in batches if batch.design_rows is not None]
    return _joined(batches, designs, emptying=True)


def combined(files: Sequence[Cohort]) -> Cohort:
    """With the models and outcomes that they all have. Each file's strata and clusters stay its own."""
    if len(files) == 1:
        return files[0]
    has_survey = any(file.design_rows is not None for file in files)
    whole = _joined(files, _alike(files) if has_survey else [], emptying=False)
    if MATCHED_SET in whole.traits:
        # Each file numbers its own sets from 1.
        sizes = [file.size for file in files]
        whole.traits[MATCHED_SET] += np.repeat(np.cumsum(sizes) - sizes, sizes)
    recorded = [file.observed for file in files if file.observed is not None]
    return replace(whole, observed=combined(recorded)) if recorded else whole


def _alike(files: Sequence[Cohort]) -> list[pl.DataFrame]:
    """The design of each file, with the columns that any other has."""
    designs = [
        pl.DataFrame({"kept": np.ones(file.size, dtype=bool)}) if file.design_rows is None else file.design_rows
        for file in files
    ]
    if any("cohort_size" in rows for rows in designs):
        raise UsageError(
            "One --cohort-size cannot serve several files. Validate each alone, and then use lungrisk pool."
        )
    if not all("weight" in rows for rows in designs):
        # Weights in thousands would drown a file in which each person counts once.
        scaled = pl.col("weight") / pl.col("weight").filter(pl.col("kept") & (pl.col("weight") > 0)).mean()
        designs = [rows.with_columns(scaled) if "weight" in rows else rows for rows in designs]
    defaults = {"weight": pl.lit(1.0), "stratum": pl.lit(""), "cluster": pl.int_range(pl.len()).cast(pl.String)}
    used = {role: default for role, default in defaults.items() if any(role in rows for rows in designs)}
    return [
        rows.select("kept", file=number, **{role: role if role in rows else used[role] for role in used})
        for number, rows in enumerate(designs)
    ]


def _joined(parts: Sequence[Cohort], designs: Sequence[pl.DataFrame], *, emptying: bool) -> Cohort:
    def join(columns: Sequence[dict[str, Any]], *, only_shared: bool = False) -> dict[str, Any]:
        """A part that lacks a column has gaps in it."""
        names = _in_all(columns) if only_shared else _in_any(columns)
        joined = {}
        for name in names:
            pieces = []
            for part, arrays in zip(parts, columns, strict=True):
                if name in arrays:
                    pieces.append(arrays.pop(name) if emptying else arrays[name])
                else:
                    pieces.append(np.full(part.size, np.nan, np.float32))
            joined[name] = np.concatenate(pieces)
        return joined

    follow_ups = {}
    for event in _in_all([part.follow_up for part in parts]):
        if follow_up := FollowUp.joined([part.follow_up[event] for part in parts]):
            follow_ups[event] = follow_up
    notes: NoteCounts = {}
    for part in parts:
        for key, counts in part.notes.items():
            notes[key] = notes.get(key, Counter()) + counts
    words = [part.words for part in parts]
    return Cohort(
        had_lung_cancer=np.concatenate([part.had_lung_cancer for part in parts]),
        had_died_or_left=np.concatenate([part.had_died_or_left for part in parts]),
        smoking_status=np.concatenate([part.smoking_status for part in parts]),
        risks=join([part.risks for part in parts], only_shared=True),
        answers=join([part.answers for part in parts], only_shared=True),
        follow_up=follow_ups,
        traits=join([part.traits for part in parts]),
        lows=join([part.lows for part in parts]),
        highs=join([part.highs for part in parts]),
        words={name: pl.concat([columns[name] for columns in words]) for name in _in_all(words)},
        meanings={name: variable for part in parts for name, variable in part.meanings.items()},
        crossings={name: crossed for part in parts for name, crossed in part.crossings.items()},
        design_rows=pl.concat(designs) if designs else None,
        notes=notes,
    )


def _in_any(parts: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part))


def _in_all(parts: Sequence[Mapping[str, Any]]) -> list[str]:
    return [name for name in parts[0] if all(name in part for part in parts)]
