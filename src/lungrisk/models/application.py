"""Apply models to a batch: who can be scored, why not, their results and the notes on them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.models.conditions import Condition, Contradictory, Equal, Outside, defined_from_age, everyone
from lungrisk.models.model import UNVERIFIED, Model, ModelAt, NotBundled
from lungrisk.people.batch import People, Standing
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.people.vocabulary import NEVER

# Small enough for a formula's arrays to stay in the processor's cache.
FORMULA_ROWS = 16_384
_ADULT_AGE = 18
_ADULTS_ONLY = defined_from_age(_ADULT_AGE)
_EVER_SMOKERS_ONLY = Equal("smoking_status", NEVER, "not defined for never-smokers")
_EARLIER_LUNG_CANCER = Equal("prior_lung_cancer", 1)
_NOTED: tuple[Standing, ...] = ("assumed", "converted", "approximate", "capped")


@dataclass(frozen=True)
class Readiness:
    """Whom a model can score."""

    inputs: People
    scorable: Bools
    # Why the others are not scorable, and what is to be said of those who are.
    reasons: list[Note]
    notes: list[Note]


@dataclass(frozen=True)
class Risks:
    """NaN where there is no result; each such row has a reason."""

    values: Floats
    reasons: list[Note]
    notes: list[Note]


def limits_of(model: Model) -> tuple[Condition, ...]:
    """The groups of people for whom the model is not defined."""
    age_limits = [limit for limit in model.limits if isinstance(limit, Outside) and limit.variable == "age"]
    general: list[Condition] = []
    if not any(limit.low >= _ADULT_AGE for limit in age_limits):
        general.append(_ADULTS_ONLY)
    if not model.scores_never_smokers:
        general.append(_EVER_SMOKERS_ONLY)
    return (*general, *model.limits)


def limit_reason(limit: Condition) -> Reason:
    kind = ReasonKind.CONTRADICTION if isinstance(limit, Contradictory) else ReasonKind.NOT_DEFINED
    return Reason(kind, value=limit.text)


class Scorer:
    """For one batch, which must not change meanwhile. What models share is worked out once."""

    def __init__(self, people: People) -> None:
        self._people = people
        self._everyone = everyone(people)
        self._complete: dict[str, bool] = {}
        self._rows_meeting: dict[Condition, Bools | None] = {}

    def _is_complete(self, name: str) -> bool:
        """Whether everyone has the variable, with nothing to be said of it."""
        if name not in self._complete:
            self._complete[name] = name not in self._people.remarks and not anyone(self._people.unknown(name))
        return self._complete[name]

    def _who_meets(self, condition: Condition) -> Bools | None:
        """None if nobody does."""
        if condition not in self._rows_meeting:
            rows = condition(self._people)
            self._rows_meeting[condition] = rows if anyone(rows) else None
        return self._rows_meeting[condition]

    def readiness(self, model: Model) -> Readiness:
        people = with_stand_ins(self._people, model, but=[*filter(self._is_complete, model.stand_ins)])
        in_scope = self._everyone
        reasons: list[Note] = []
        for limit in limits_of(model):
            outside = self._who_meets(limit)
            if outside is not None:
                reasons.append((limit_reason(limit), outside & in_scope))
                in_scope = in_scope & ~outside

        scorable = in_scope
        notes: list[Note] = []
        for name in model.inputs:
            if self._is_complete(name):
                continue
            needed = in_scope & model.needed_by[name](people) if name in model.needed_by else in_scope
            lacking = needed & people.unknown(name)
            if anyone(lacking):
                missing = lacking & people.fillable(name)
                if name in model.may_be_unknown:
                    notes.append((Reason(ReasonKind.SCORED_AS_UNKNOWN, name), missing))
                    lacking &= ~missing
                scorable = scorable & ~lacking
                reasons += [(fault, rows & lacking) for fault, rows in people.notes_on(name, "impossible")]
                reasons.append((Reason(ReasonKind.MISSING, name), lacking & missing))
            notes += [(reason, rows & needed) for reason, rows in people.notes_on(name, *_NOTED)]
        return Readiness(people, scorable, _true_of_someone(reasons), notes)

    def apply(self, chosen: ModelAt) -> Risks:
        model = chosen.model
        ready = self.readiness(model)
        values = _run_formula(chosen, ready)
        scored = np.isfinite(values) & (values >= model.scale.low) & (values <= model.scale.high)
        failed = ready.scorable ^ scored
        reasons = ready.reasons
        if anyone(failed):
            values[failed] = np.nan
            reasons = [*reasons, (Reason(ReasonKind.NO_RESULT), failed)]
        notes = [(reason, rows & scored) for reason, rows in ready.notes + self._cautions(model)]
        notes += self._known_only_as_ranges(reasons)
        return Risks(values, reasons, _true_of_someone(notes))

    def _cautions(self, model: Model) -> list[Note]:
        notes: list[Note] = []
        if model.is_unverified:
            notes.append((Reason(ReasonKind.UNVERIFIED, value=UNVERIFIED), self._everyone))
        for caution in model.cautions:
            rows = self._who_meets(caution)
            if rows is not None:
                notes.append((Reason(ReasonKind.CAUTION, value=caution.text), rows))
        had_lung_cancer = self._who_meets(_EARLIER_LUNG_CANCER)
        if had_lung_cancer is not None:
            notes.append((Reason(ReasonKind.SCORED_AFTER_LUNG_CANCER), had_lung_cancer))
        return notes

    def _known_only_as_ranges(self, reasons: list[Note]) -> list[Note]:
        """Of the people who lack an input, those who have a range for it."""
        return [
            (Reason(ReasonKind.ONLY_A_RANGE, reason.variable), rows & self._people.has_range(reason.variable))
            for reason, rows in reasons
            if reason.kind is ReasonKind.MISSING and reason.variable in self._people.ranges
        ]


def with_stand_ins(people: People, model: Model, but: Collection[str] = (), given: Collection[str] = ()) -> People:
    """Fill an input from the variable that the model accepts in its place, as copd for emphysema.

    One that is `given` keeps its gaps, but for the people whom the joined file with its column lacks.
    """
    for name, stand_in in model.stand_ins.items():
        if name in but or (name in given and not people.notes_on(name, "not_joined")):
            continue
        people = people.copy()
        source = stand_in.variable
        # What the file says of the stand-in comes before what the user assumes of the input.
        outranked = people.marked(name, "assumed") & ~people.marked(source, "assumed")
        rows = (people.fillable(name) | outranked) & (people[source] >= stand_in.at_least)
        if name in given:
            rows &= people.marked(name, "not_joined")
        people.forget_remarks(name, rows)
        people.fill(name, people[source], rows)
        people.inherit(name, [source], rows, "assumed")
        people.remark(name, "converted", Reason(ReasonKind.STAND_IN, name, source), rows)
    return people


def _run_formula(chosen: ModelAt, ready: Readiness) -> Floats:
    model = chosen.model
    assert not isinstance(model.formula, NotBundled), "a model is made ready when it is chosen"
    (rows,) = ready.scorable.nonzero()
    values = np.full(ready.inputs.size, np.nan)
    for start in range(0, rows.size, FORMULA_ROWS):
        part = rows[start : start + FORMULA_ROWS]
        is_contiguous = part[-1] - part[0] < part.size
        places = slice(part[0], part[-1] + 1) if is_contiguous else part
        # A formula sees its inputs alone.
        inputs = {name: ready.inputs[name] for name in model.inputs}
        if part.size < values.size:
            inputs = {name: column[places] for name, column in inputs.items()}
        # A formula also works out the branches that a person does not take, where inputs may be 0 or unknown.
        with np.errstate(all="ignore"):
            values[places] = model.formula(People(part.size, inputs), chosen.horizon)
    return values


def _true_of_someone(notes: list[Note]) -> list[Note]:
    return [(reason, rows) for reason, rows in notes if anyone(rows)]
