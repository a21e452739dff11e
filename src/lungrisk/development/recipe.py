"""What a recipe is given, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.flow import LeftOut, Step
from lungrisk.development.predictors import Predictor
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError
from lungrisk.models.engines.regression import values_of
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import NEVER
from lungrisk.validation.design import StudyDesign
from lungrisk.wording import capitalised, counted

if TYPE_CHECKING:
    from lungrisk.development.cox_fitting import PooledCoxFit

Row = dict[str, Any]
# Gives a value for each person.
Formula = Callable[[People], Floats | Bools]
FEWEST_EVENTS = 10
_EVENTS_A_PARAMETER = 3
_MOST_TERMS_LISTED = 8
LONGEST_YEARS = 10


class FitError(InputError):
    """These people cannot give this model. The `cause` is a clause, so that a note on resamples can quote it."""

    def __init__(self, cause: str, cure: str, *, opening: str = "") -> None:
        sentence = f"{opening}: {cause}" if opening else capitalised(cause)
        super().__init__(f"{sentence}. {cure}")
        self.cause = cause


def say_nothing(text: str) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class FitContext:
    settings: Settings
    design: StudyDesign
    predictors: Sequence[Predictor]
    strata: Variable | None
    variables: Mapping[str, Variable]
    # By the name of a user's category: the labels, last among its levels, that too few people have to be shown.
    rare_labels: Mapping[str, Sequence[str]]
    on_step: Callable[[str], None] = say_nothing

    def horizons(self, people: TrainingData) -> list[float]:
        """Whole years as far as follow-up reaches in every stratum, and the study's."""
        strata = people.values[self.strata.name] if self.strata else np.zeros(people.size)
        follow_ups = [people.follow_up.take(np.flatnonzero(strata == stratum)) for stratum in np.unique(strata)]
        last_year = max(LONGEST_YEARS, int(self.design.horizon))
        reached = [
            float(year) for year in range(1, last_year + 1) if all(follow_up.reaches(year) for follow_up in follow_ups)
        ]
        return sorted({self.design.horizon, *reached})


@dataclass(frozen=True, kw_only=True)
class Fitted:
    # The keys of the model file that the recipe settles.
    content: dict[str, Any]
    # How many it could have used, before any selection.
    parameters: int
    tables: dict[str, list[Row]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # What the reader must be told first.
    warnings: list[str] = field(default_factory=list)
    # What this fit did, in sentences fit for a paper.
    methods: list[str]
    # By horizon: the risks of the first set's people, from fits that did not see them.
    out_of_fold: Callable[[float], Floats] | None = None
    # Of a Cox model, whose slope in resamples gives the shrinkage.
    linear_predictor: Callable[[People], Floats] | None = None
    # By sex, or for "all": the Cox models before shrinkage, whose covariances give the intervals of shapes.
    cox_fits: "Mapping[str, PooledCoxFit]" = field(default_factory=dict)
    # The same fit with its coefficients times a factor.
    shrunk: "Callable[[float], Fitted] | None" = None


class Recipe(ABC):
    name: str
    # Those that it uses where the file has them, and those that it cannot do without.
    predictors: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    # The options of Settings that apply to it.
    takes: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ("lung_cancer", "lung_cancer_death")
    imputations = 20
    imputes = True
    most_resamples = 200
    shrinks = False
    only_smokers = False
    needs_times = True
    # Whether its standard errors can have the two phases of a case-cohort sample.
    takes_subcohort = True
    sensitivities: tuple[float, ...] = ()
    # The working memory of a fit, for each person and for each of their terms.
    bytes_a_person = 100
    bytes_a_term = 8

    def default_id(self, settings: Settings) -> str:
        return f"local_{self.name}"

    def candidate_predictors(self, named: Sequence[str]) -> dict[str, bool]:
        """Each predictor, with whether the user named it."""
        return dict.fromkeys(self.predictors, False) | dict.fromkeys(named, True)

    def unusable_people(self, people: TrainingData, context: FitContext) -> dict[Step, Bools]:
        """By reason, in the order applied."""
        unusable: dict[Step, Bools] = {}
        if "age" in people.values:
            unusable[Step(LeftOut.UNDER_18)] = people.values["age"] < 18
        if self.only_smokers:
            unusable[Step(LeftOut.NOT_A_SMOKER)] = ~(people.values["smoking_status"] > NEVER)
        for name, is_missing in self.missing_values(people, context).items():
            unusable[Step(LeftOut.NO_VALUE, name)] = is_missing
        return unusable

    def missing_values(self, people: TrainingData, context: FitContext) -> dict[str, Bools]:
        """By predictor: who cannot be used for lack of its value."""
        missing = {
            predictor.text: np.isnan(column_of(people, partial(values_of, predictor.node)))
            for predictor in context.predictors
        }
        if context.strata:
            missing[context.strata.name] = np.isnan(people.values[context.strata.name])
        return missing

    @abstractmethod
    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted: ...


def column_of(people: TrainingData, formula: Formula) -> Floats:
    return people.table([formula])[:, 0]


def require_events(people: TrainingData, terms: Sequence[str], who: str = "to train on") -> None:
    events = int(people.is_case.sum())
    needed = max(FEWEST_EVENTS, _EVENTS_A_PARAMETER * len(terms))
    if events >= needed:
        return
    shown = list(terms[:_MOST_TERMS_LISTED])
    if len(terms) > _MOST_TERMS_LISTED:
        shown.append("…")
    names = f" ({', '.join(shown)})" if shown else ""
    raise FitError(
        f"too few events: {events:,} among the {people.size:,} people {who}, and a model with "
        f"{counted(len(terms), 'term')}{names} needs at least {needed}",
        "Use a larger cohort or fewer predictors, and hold nobody out; or update a published model with "
        "`lungrisk recalibrate`.",
    )


def qualified(opening: str, sentences: Sequence[str]) -> list[str]:
    """Each sentence after an opening such as "For women"."""
    return [f"{opening}, {sentence[0].lower()}{sentence[1:]}" for sentence in sentences]


def ties_method(context: FitContext) -> str:
    return f"{(context.settings.ties or 'efron').capitalize()}'s method for ties"


def baseline_survival(horizons: Sequence[float], hazards: Floats) -> dict[str, float]:
    """By horizon, as a model file holds it."""
    return {f"{horizon:g}": float(np.exp(-hazard)) for horizon, hazard in zip(horizons, hazards, strict=True)}
