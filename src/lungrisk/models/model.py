"""The declaration of a model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from lungrisk.arrays import Floats
from lungrisk.errors import UsageError
from lungrisk.models.conditions import Condition, Who
from lungrisk.models.downloads import Download
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.wording import listed, years

# A formula gets the inputs of people who have all that they need, and the horizon in years. An input
# that a person does not need may be NaN.
Formula = Callable[[People, float], Floats]
Evidence = Literal["two sources", "one source", "unverified", "not public", "the user's"]

LONGEST_HORIZON = 100.0
UNVERIFIED = "unverified parameters"


@dataclass(frozen=True)
class Scale:
    """What kind of number a model gives."""

    # Ends the name of the result column; a risk has its horizon there instead.
    suffix: str
    low: float
    high: float
    words: str


RISK = Scale("", 0, 1, "a probability from 0 to 1 (0.0151 for 1.51%)")
SCORE = Scale("score", -math.inf, math.inf, "a ranking score")
DAYS = Scale("days", 0, math.inf, "a number of days")
MEAN = Scale("mean", 0, math.inf, "an average count")


@dataclass(frozen=True)
class Horizons:
    """The years ahead for which a model gives a risk: some `choices`, or any time up to `longest`."""

    published: float
    choices: tuple[float, ...] = ()
    longest: float | None = None

    @property
    def _offered(self) -> tuple[float, ...]:
        return self.choices or (self.published,)

    def nearest(self, horizon: float) -> float:
        if self.longest is not None:
            return min(horizon, self.longest)
        return min(self._offered, key=lambda choice: abs(choice - horizon))

    def supports(self, horizon: float) -> bool:
        return 0 < horizon < math.inf and self.nearest(horizon) == horizon

    @property
    def _is_every_year(self) -> bool:
        return len(self._offered) > 2 and self._offered == whole_years(len(self._offered))

    @property
    def in_brief(self) -> str:
        if self.longest is not None:
            return "any" if self.longest == LONGEST_HORIZON else f"up to {self.longest:g}"
        if self._is_every_year:
            return f"1-{len(self._offered)}"
        return ", ".join(f"{choice:g}" for choice in self._offered)

    def __str__(self) -> str:
        if self.longest is not None:
            return f"any time up to {years(self.longest)}"
        if self._is_every_year:
            return f"1 to {len(self._offered)} whole years"
        *others, last = self._offered
        return listed([*(f"{choice:g}" for choice in others), years(last)], "or")


def whole_years(longest: int) -> tuple[float, ...]:
    return tuple(range(1, longest + 1))


@dataclass(frozen=True)
class Threshold:
    """A published cut-off. It belongs to one model at one horizon."""

    value: float
    horizon: float
    meaning: str


def like_uspstf(horizon: float, like_2013: float, like_2021: float) -> tuple[Threshold, ...]:
    meaning = "selects as many UK ever-smokers as {} (Robbins 2021); a comparison, not a recommendation"
    pairs = ((like_2013, "uspstf2013"), (like_2021, "uspstf2021"))
    return tuple(Threshold(value, horizon, meaning.format(rule)) for value, rule in pairs)


@dataclass(frozen=True)
class StandIn:
    """The variable that serves where an input is unknown, if its own value is `at_least` this."""

    variable: str
    at_least: float = 0


@dataclass(frozen=True)
class NotBundled:
    """In place of a formula whose parameters lungrisk does not hold."""

    cure: str
    # Where the parameters can be fetched, if anywhere; and the formula that their bytes give.
    download: Download | None = None
    read: Callable[[bytes], Formula] | None = None


@dataclass(frozen=True, kw_only=True)
class Model:
    id: str
    name: str
    # None for risks made elsewhere, which are taken to predict the outcome at hand.
    outcome: str | None
    scale: Scale = RISK
    horizons: Horizons
    inputs: tuple[str, ...]
    formula: Formula | NotBundled
    scores_never_smokers: bool
    # Who gets no result, and who gets one with a note.
    limits: tuple[Condition, ...] = ()
    cautions: tuple[Condition, ...] = ()
    # For an input that only some people need: which of them do.
    needed_by: Mapping[str, Who] = field(default_factory=dict, compare=False)
    # Inputs for which the model has a branch of its own where they are unknown.
    may_be_unknown: tuple[str, ...] = ()
    stand_ins: Mapping[str, StandIn] = field(default_factory=dict, compare=False)
    # Inputs that occur more than once in the formula. Its bounds are tighter if their ranges are taken in pieces.
    split_for_bounds: tuple[str, ...] = ()
    own_variables: tuple[Variable, ...] = ()
    allows_for_other_death: bool = False
    # Runs without being named, wherever it can score most people.
    is_default: bool = False

    citation: str
    # The population in a few words, for a table; and in full.
    made_for: str
    population: str
    # Its ages, where they are not those of its limits and cautions; and the studies that it was fitted to.
    ages: tuple[float, float] | None = None
    fitted_to: tuple[str, ...] = ()
    terms: str
    evidence: Evidence
    provenance: str
    thresholds: tuple[Threshold, ...] = ()
    other_software: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    file: Path | None = None

    @property
    def is_unverified(self) -> bool:
        return self.evidence == "unverified"

    @property
    def is_at_hand(self) -> bool:
        formula = self.formula
        return not isinstance(formula, NotBundled) or (formula.download is not None and formula.download.path.is_file())

    def is_same_as(self, other: "Model") -> bool:
        return (self.id, self.outcome, self.file, self.inputs) == (other.id, other.outcome, other.file, other.inputs)

    def ready(self) -> "Model":
        """This model with its parameters at hand, or an error that says how to get them."""
        if not isinstance(self.formula, NotBundled):
            return self
        if not (self.is_at_hand and self.formula.download and self.formula.read):
            raise UsageError(f"{self.id} cannot be scored yet. {self.formula.cure}")
        return replace(self, formula=self.formula.read(self.formula.download.installed()))


@dataclass(frozen=True)
class ModelAt:
    """A model at one horizon: one result column."""

    model: Model
    horizon: float

    @property
    def is_risk(self) -> bool:
        return self.model.scale == RISK

    @property
    def column(self) -> str:
        return f"{self.model.id}_{self.model.scale.suffix or f'{self.horizon:g}y'}"

    @property
    def label(self) -> str:
        return f"{self.model.name} ({self.model.scale.suffix or f'{self.horizon:g} y'})"
