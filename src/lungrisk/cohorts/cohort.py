"""Score a table batch by batch, and keep only the few arrays that the statistics need."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import FollowUp, OutcomeColumns
from lungrisk.cohorts.imputation.records import Records, as_observed, have_gaps
from lungrisk.cohorts.sampling import FEWEST_CLUSTERS, NOBODY_SAMPLED
from lungrisk.errors import InputError
from lungrisk.files.table import ROW, Table
from lungrisk.models.conditions import Outside
from lungrisk.people.reasons import Reason
from lungrisk.people.vocabulary import NEVER, VARIABLES
from lungrisk.scoring.coverage import count_notes
from lungrisk.scoring.planning import Planned
from lungrisk.scoring.tally import Tally

EVER_SMOKERS, EVERYONE = "ever_smokers", "everyone"
NOT_SCORED, NOTED = "not scored", "scored with a note"
# The trait that holds the upper end of an age that has a range.
OLDEST = "age_high"
# The memory of many small arrays is not given back to the system, so they are joined as they come.
_BATCHES_JOINED = 32
Values = NDArray[np.floating[Any]]


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """Everyone whom `--where` kept, of one file or of several."""

    had_lung_cancer: Bools
    smoking_status: Values
    risks: dict[str, Floats]
    answers: dict[str, Floats]
    follow_up: dict[str, FollowUp]
    # Variables, where an assumed value counts as unknown, and the marker; and other columns that make groups.
    traits: dict[str, Values]
    words: dict[str, pl.Series]
    # The variable that each name in an option means.
    meanings: Mapping[str, str]
    # The survey's design, for those whom `--where` left out as well.
    design_rows: pl.DataFrame | None
    # By population, result column and NOT_SCORED or NOTED: the people for each reason.
    notes: dict[tuple[str, str, str], Counter[Reason]] = field(default_factory=dict)
    # In an imputed set: the same people as they were recorded.
    observed: "Cohort | None" = None
    # By result column, once they have been asked for.
    ranks: dict[str, NDArray[np.uint32]] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.had_lung_cancer.size

    @cached_property
    def survey(self) -> tuple[stats.Survey, Indices] | None:
        """The whole sample's, and each person's place in it: -1 without a weight above 0, a stratum or a cluster."""
        if self.design_rows is None:
            return None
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


@dataclass(frozen=True)
class Gatherer:
    planned: Planned
    design: Design
    named: NamedColumns
    outcomes: Sequence[OutcomeColumns]
    traits: Sequence[str]
    # The variables for whose gaps a person's record is kept.
    imputable: Collection[str]

    def gather(self, table: Table, on_batch: Callable[[Tally], None]) -> tuple[Cohort, Tally, list[Records]]:
        tally, joined, batches, records = Tally(self.planned), list[Cohort](), list[Cohort](), list[Records]()
        for cohort, counts, gappy in table.mapped(
            [*self.planned.plan.columns, *self.named.columns.values()], self._batch
        ):
            batches.append(cohort)
            if len(batches) == _BATCHES_JOINED:
                joined, batches = [*joined, _stacked(batches, emptying=True)], []
            records += [replace(it, places=it.places + tally.people) for it in gappy]
            tally.absorb(counts)
            on_batch(tally)
        return _stacked([*joined, *batches], emptying=True), tally, records

    def _batch(self, frame: pl.DataFrame) -> tuple[Cohort, Tally, list[Records]]:
        plan, design, named, tally = self.planned.plan, self.design, self.named, Tally(self.planned)
        tally.add(scored := plan.score(frame))
        kept, people = scored.prepared.frame, scored.people
        is_clear, notes = people["prior_lung_cancer"] != 1, {}
        for population, among in {
            EVERYONE: is_clear,
            EVER_SMOKERS: is_clear & (people["smoking_status"] > NEVER),
        }.items():
            for column, risks in scored.risks.items():
                notes[population, column, NOT_SCORED] = count_notes(risks.reasons, among)
                notes[population, column, NOTED] = count_notes(risks.notes, among)
        asked_for = (named.variables[it] for it in (*design.by, design.cohort, design.marker) if it in named.variables)
        cautions = (caution for chosen in plan.models for caution in chosen.model.cautions)
        with_ranges = (caution.variable for caution in cautions if isinstance(caution, Outside))
        kinds = dict.fromkeys((*self.traits, *with_ranges), np.float32) | dict.fromkeys(asked_for, np.float64)
        values: dict[str, Values] = {name: as_observed(people, name, kind) for name, kind in kinds.items()}
        if "age" in people.ranges:
            values[OLDEST] = np.where(
                people.has_range("age"), np.fmin(people.high("age"), VARIABLES["age"].high), np.nan
            )
        if design.marker in named.columns:
            values[design.marker] = named.numbers(design.marker, kept)
        design_rows = named.design_rows(design, frame) if design.is_survey else None
        if design_rows is not None:
            design_rows = design_rows.with_columns(file=0, kept=frame[ROW].is_in(kept[ROW].implode())).drop(ROW)
        cohort = Cohort(
            had_lung_cancer=~is_clear,
            smoking_status=people["smoking_status"].astype(np.float32),
            risks={it.column: scored.risks[it.column].values for it in plan.models},
            answers=dict(scored.answers),
            follow_up={it.event: it.read(people) for it in self.outcomes},
            traits=values,
            words={it: named.words(it, kept) for it in (*design.by, design.cohort) if it and it in named.columns},
            meanings=named.variables,
            design_rows=design_rows,
            notes=notes,
        )
        has_gap = have_gaps(people, self.imputable)
        return cohort, tally, [Records.of(plan, scored.prepared, has_gap)] if has_gap.any() else []


def combined(cohorts: Sequence[Cohort]) -> Cohort:
    """With the models and outcomes that they all have. Each file's strata and clusters stay its own."""
    if len(cohorts) == 1:
        return cohorts[0]
    whole = _stacked(cohorts, emptying=False)
    if recorded := [it.observed for it in cohorts if it.observed is not None]:
        whole = replace(whole, observed=combined(recorded))
    return whole


def _alike(files: Sequence[Cohort]) -> list[pl.DataFrame]:
    """The design of each file, with the columns that any other has."""
    designs = [
        pl.DataFrame({"kept": np.ones(file.size, dtype=bool)}) if file.design_rows is None else file.design_rows
        for file in files
    ]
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


def _stacked(parts: Sequence[Cohort], *, emptying: bool) -> Cohort:
    """Emptying the batches of a file as they are joined keeps it from being in memory twice."""

    def joined(kind: str, names: Iterable[str]) -> dict[str, Any]:
        held = [getattr(part, kind) for part in parts]
        take = dict.pop if emptying else dict.get
        return {
            name: np.concatenate(
                [
                    take(it, name) if name in it else np.full(part.size, np.nan, np.float32)
                    for it, part in zip(held, parts, strict=True)
                ]
            )
            for name in list(names)
        }

    def in_all(kind: str) -> list[str]:
        return [name for name in getattr(parts[0], kind) if all(name in getattr(it, kind) for it in parts)]

    follow_up = {event: FollowUp.joined([it.follow_up[event] for it in parts]) for event in in_all("follow_up")}
    noted = dict.fromkeys(key for it in parts for key in it.notes)
    designs = [it.design_rows for it in parts if it.design_rows is not None]
    if designs and not emptying:
        designs = _alike(parts)
    return Cohort(
        had_lung_cancer=np.concatenate([it.had_lung_cancer for it in parts]),
        smoking_status=np.concatenate([it.smoking_status for it in parts]),
        risks=joined("risks", in_all("risks")),
        answers=joined("answers", in_all("answers")),
        follow_up={event: it for event, it in follow_up.items() if it is not None},
        traits=joined("traits", dict.fromkeys(name for it in parts for name in it.traits)),
        words={name: pl.concat([it.words[name] for it in parts]) for name in in_all("words")},
        meanings={name: it for part in parts for name, it in part.meanings.items()},
        design_rows=pl.concat(designs) if designs else None,
        notes={key: sum((it.notes.get(key, Counter()) for it in parts), Counter[Reason]()) for key in noted},
    )
