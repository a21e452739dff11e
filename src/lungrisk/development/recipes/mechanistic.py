"""The two-stage clonal expansion model and Knoke's, each by maximum likelihood."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats
from lungrisk.development.cox_fitting import coefficient_row, pooled_estimates, pooled_variance, variance_clusters
from lungrisk.development.recipe import (
    FitContext,
    FitError,
    Fitted,
    Recipe,
    Row,
    require_events,
)
from lungrisk.development.recipes.other_death import other_death_by_inputs
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError, UsageError
from lungrisk.models.catalogue import published_models
from lungrisk.models.engines import knoke, tsce
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import FORMER, NEVER
from lungrisk.stats.likelihood import Maximum, maximise
from lungrisk.wording import listed

# The parameters on the scale on which they are searched for, by name.
Point = Mapping[str, float]
Likelihood = Callable[[Point], Floats]
_FEW_EVENTS = 100
_FEW_IN_A_GROUP = 20
# The steps of numerical derivatives: in years, and on the scale of the search.
_TIME_STEP = 1e-4
_PARAMETER_STEP = 1e-6
# Few enough for an array of their years to stay in the processor's cache.
_BLOCK_PEOPLE = 2048


@dataclass(frozen=True)
class SearchRange:
    start: float
    low: float
    high: float


def _on_log_scale(start: float, low: float, high: float) -> SearchRange:
    return SearchRange(math.log(start), math.log(low), math.log(high))


def _point(names: Sequence[str], values: Floats) -> Point:
    return dict(zip(names, values.tolist(), strict=True))


class _LikelihoodRecipe(Recipe):
    predictors = ("age", "smoking_status", "cigarettes_per_day", "smoking_years", "quit_years")
    required = predictors
    imputations = 5
    most_resamples = 25
    takes_subcohort = False
    search_ranges: Mapping[str, SearchRange]

    @abstractmethod
    def likelihood(self, people: TrainingData) -> Likelihood:
        """Each person's log likelihood, before weights."""

    @abstractmethod
    def model_parameters(self, point: Point) -> dict[str, float]:
        """As the model file holds them, by name."""

    def maximum(self, names: Sequence[str], people: TrainingData, start: Floats | None = None) -> Maximum:
        likelihood = self.likelihood(people)
        weights = 1 if people.likelihood_weights is None else people.likelihood_weights

        def weighted(values: Floats) -> Floats:
            return weights * likelihood(dict(zip(names, values, strict=True)))

        ranges = [self.search_ranges[name] for name in names]
        bounds = np.array([(search.low, search.high) for search in ranges])
        usual = np.array([search.start for search in ranges])
        towards_middle = usual + (bounds.mean(axis=1) - usual) / 3
        starts = [usual, towards_middle] if start is None else [start]
        maximum = maximise(weighted, starts, bounds, variance_clusters(people))
        if not maximum.has_converged or np.isnan(maximum.variance).any():
            raise FitError(
                f"the fit does not converge: this cohort cannot tell {listed(names)} apart",
                "Use one with more events and more varied ages and smoking, or update a published model with "
                "`lungrisk recalibrate`.",
            )
        return maximum

    def pooled(
        self, names: Sequence[str], sets: Sequence[TrainingData], context: FitContext, notes: list[str]
    ) -> tuple[Point, list[Row]]:
        """By Rubin's rules, on the scale of the search; with the table of coefficients."""
        fits: list[Maximum] = []
        for number, people in enumerate(sets, 1):
            context.on_step(f"Maximising the likelihood: {number} of {len(sets)}")
            fits.append(self.maximum(names, people, start=fits[0].at if fits else None))
        on_bound = [name for place, name in enumerate(names) if any(fit.on_bound[place] for fit in fits)]
        if on_bound:
            notes.append(f"The search ended on a bound of {listed(on_bound)}, so the errors shown are too small.")
        maxima, variances = [fit.at for fit in fits], [fit.variance for fit in fits]
        mean = np.array([pooled.estimate for pooled in pooled_estimates(maxima, variances)])
        return _point(names, mean), self._coefficient_rows(names, mean, pooled_variance(maxima, variances))

    def _coefficient_rows(self, names: Sequence[str], mean: Floats, variance: Floats) -> list[Row]:
        """Of the model's parameters that were estimated. Their errors follow by the delta method."""

        def parameters(values: Floats) -> Floats:
            return np.array(list(self.model_parameters(_point(names, values)).values()))

        steps = _PARAMETER_STEP * np.eye(mean.size)
        changes = [parameters(mean + step) - parameters(mean - step) for step in steps]
        jacobian = np.column_stack(changes) / (2 * _PARAMETER_STEP)
        errors = np.sqrt(np.diag(jacobian @ variance @ jacobian.T))
        rows = []
        for place, (name, value) in enumerate(self.model_parameters(_point(names, mean)).items()):
            is_fixed = not jacobian[place].any()
            if is_fixed:
                continue
            estimate = stats.Estimate(value, float(errors[place]))
            # A power may take either sign; a rate or a factor may not.
            estimate = estimate.with_normal_interval() if name in names or value <= 0 else estimate.with_log_interval()
            rows.append(coefficient_row(name, replace(estimate, p=math.nan), ratio=None))
        return rows


def _as_one_batch(people: TrainingData) -> People:
    inputs = (*tsce.INPUTS, "sex")
    return People(people.size, {name: values.astype(float) for name, values in people.values.items() if name in inputs})


class TsceRecipe(_LikelihoodRecipe):
    name = "tsce"
    bytes_a_person = 230
    takes = ("select",)
    search_ranges = {  # noqa: RUF012 - never changed
        "ln nu0": _on_log_scale(1e-7, 1e-9, 1e-5),
        "ln g0": _on_log_scale(0.08, 0.01, 0.3),
        # Fitting the effect of 20 a day removes most of its correlation with the power.
        "ln promotion": _on_log_scale(1, 0.01, 3),
        "prom_p": SearchRange(0.3, 0, 1),
        "conversion": SearchRange(0.5, 0, 50),
        "initiation": SearchRange(0.5, 0, 50),
        "ln male": SearchRange(0, -3, 3),
        "ln multiplier": SearchRange(0, -8, 8),
    }
    core_parameters = ("ln nu0", "ln g0", "ln promotion", "prom_p")

    def candidate_predictors(self, named: Sequence[str]) -> dict[str, bool]:
        return super().candidate_predictors(named) | {"sex": False}

    def model_parameters(self, point: Point) -> dict[str, float]:
        if "ln multiplier" in point:
            return {"multiplier": math.exp(point["ln multiplier"])}
        per_cigarette = 20 ** -point["prom_p"]
        return {
            "nu0": math.exp(point["ln nu0"]),
            "g0": math.exp(point["ln g0"]),
            "prom_c": math.exp(point["ln promotion"]) * per_cigarette,
            "prom_p": point["prom_p"],
            "conv_c": point.get("conversion", 0) * per_cigarette,
            "init_c": point.get("initiation", 0) * per_cigarette,
            "male": math.exp(point.get("ln male", 0)),
        }

    def by_sex(self, point: Point) -> tsce.BySex:
        """The hazard is in proportion to the number of cells, so a factor on it goes there."""
        fitted = self.model_parameters(point)
        if "multiplier" in fitted:
            published: Any = published_models()["tsce_cps_death"].formula
            return tsce.BySex(
                female=replace(published.female, cells=published.female.cells * fitted["multiplier"]),
                male=replace(published.male, cells=published.male.cells * fitted["multiplier"]),
            )
        male_factor = fitted.pop("male")
        power = fitted["prom_p"]
        women = tsce.Parameters(cells=1e7, alpha0=3, mu0=fitted["nu0"], lag=5, conv_p=power, init_p=power, **fitted)
        return tsce.BySex(female=women, male=replace(women, cells=women.cells * male_factor))

    def likelihood(self, people: TrainingData) -> Likelihood:
        everyone, is_case = _as_one_batch(people), people.is_case
        cases = everyone.take(is_case)
        time = np.asarray(people.follow_up.time)
        entry_and_exit = np.array([np.zeros_like(time), time])

        def log_likelihoods(point: Point) -> Floats:
            by_sex = self.by_sex(point)
            at_entry, at_exit = tsce.cumulative_hazard(by_sex.of(everyone), everyone, entry_and_exit)
            just_before_exit = tsce.cumulative_hazard(by_sex.of(cases), cases, time[is_case] - _TIME_STEP)
            terms: Floats = at_entry - at_exit
            terms[is_case] += np.log((at_exit[is_case] - just_before_exit) / _TIME_STEP)
            return terms

        return log_likelihoods

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        first = sets[0]
        require_events(first, [])
        if context.settings.select == "backward":
            raise UsageError("The tsce recipe takes --select forward or none.")
        has_few_events = bool(first.is_case.sum() < _FEW_EVENTS)
        on_fit: list[str] = []
        names = self._to_estimate(first, context, on_fit, has_few_events=has_few_events)
        if not (first.values["smoking_status"] == NEVER).any():
            on_fit.append("The cohort has no never-smokers, so the background rates rest on the form of the model.")
        point, rows = self.pooled(names, sets, context, on_fit)
        notes = list(on_fit)
        methods = [
            "We fitted the two-stage clonal expansion model by maximum likelihood, with age as the time scale and "
            "delayed entry."
        ]
        if not has_few_events:
            methods.append(
                f"We estimated {listed(row['term'] for row in rows)}, and fixed 10⁷ cells, a division rate of 3 a "
                "year, equal background rates of initiation and conversion, and a lag of 5 years."
            )
            notes.append("The rates are strongly correlated: rely on the risks, not on the biology.")
        by_sex = self.by_sex(point)
        fitted = Fitted(
            content={"type": "tsce", **asdict(by_sex)},
            parameters=len(names),
            tables={"coefficients": rows},
            notes=notes,
            methods=[*methods, *on_fit],
        )
        inputs = tsce.INPUTS if by_sex.female == by_sex.male else ("sex", *tsce.INPUTS)
        return other_death_by_inputs(inputs, context.predictors, sets, context).added_to(fitted)

    def _to_estimate(
        self, people: TrainingData, context: FitContext, notes: list[str], *, has_few_events: bool
    ) -> list[str]:
        has_sex = any(predictor.text == "sex" for predictor in context.predictors)
        if has_few_events and not has_sex:
            raise FitError(
                f"with fewer than {_FEW_EVENTS} events, only the level of tsce_cps_death is fitted, which needs sex",
                "Add that column.",
            )
        if has_few_events:
            notes.append(
                f"With fewer than {_FEW_EVENTS} events, we fitted only a multiplier of tsce_cps_death's hazard."
            )
            return ["ln multiplier"]
        if context.settings.select != "forward":
            return list(self.core_parameters)
        candidates = ["conversion", "initiation", "ln male"] if has_sex else ["conversion", "initiation"]
        added = self._selected_forward(candidates, people, context)
        notes.append(f"Forward selection by AIC added {listed(added) or 'nothing'}.")
        return [*self.core_parameters, *added]

    def _selected_forward(self, candidates: list[str], people: TrainingData, context: FitContext) -> list[str]:
        best = self.maximum(self.core_parameters, people)
        added: list[str] = []
        for candidate in candidates:
            context.on_step(f"Trying a further term: {candidate}")
            start = np.append(best.at, self.search_ranges[candidate].start)
            try:
                trial = self.maximum([*self.core_parameters, *added, candidate], people, start)
            except InputError:
                continue
            lowers_aic = trial.log_likelihood > best.log_likelihood + 1
            if lowers_aic:
                added.append(candidate)
                best = trial
        return added


class KnokeRecipe(_LikelihoodRecipe):
    name = "knoke"
    # With up to 20 years of follow-up.
    bytes_a_person = 240
    outcomes = ("lung_cancer_death", "lung_cancer")
    # Each level is that of a typical person, which removes most of its correlation with the powers.
    search_ranges = {  # noqa: RUF012 - never changed
        "ln never-smoker's rate": _on_log_scale(9e-13 * 60**4.6, 1e-7, 0.02),
        "a1": SearchRange(4.6, 0, 12),
        "ln excess rate": _on_log_scale(1.5e-13 * 60**2.4 * 20**0.87 * 40**2.9, 1e-6, 0.1),
        "b1": SearchRange(2.4, -5, 12),
        "b2": SearchRange(0.87, 0, 3),
        "b3": SearchRange(2.9, 0, 8),
        "fading in 10 years": SearchRange(10 * (0.27 - 50 * 0.0028), -1, 10),
        "fading lost in 20 years of age": SearchRange(200 * 0.0028, -4, 4),
    }

    def model_parameters(self, point: Point) -> dict[str, float]:
        """The typical person is 60, and has smoked 20 a day for 40 years; the typical age at quitting is 50."""
        value = {name: search.start for name, search in self.search_ranges.items()} | dict(point)
        a1, b1, b2, b3 = value["a1"], value["b1"], value["b2"], value["b3"]
        fading_lost = value["fading lost in 20 years of age"]
        return {
            "a0": math.exp(value["ln never-smoker's rate"]) / 60**a1,
            "a1": a1,
            "b0": math.exp(value["ln excess rate"]) / (60**b1 * 20**b2 * 40**b3),
            "b1": b1,
            "b2": b2,
            "b3": b3,
            "c0": value["fading in 10 years"] / 10 + fading_lost / 4,
            "c1": fading_lost / 200,
        }

    def likelihood(self, people: TrainingData) -> Likelihood:
        everyone, is_case = _as_one_batch(people), people.is_case
        cases = everyone.take(is_case)
        time = np.asarray(people.follow_up.time)
        year_of_event = np.maximum(np.ceil(time[is_case]) - 1, 0)
        years = np.arange(math.ceil(time.max()), dtype=float)[:, None]
        blocks = np.array_split(np.arange(people.size), people.size // _BLOCK_PEOPLE + 1)
        exposures = [(everyone.at(rows), np.clip(time[rows] - years, 0, 1)) for rows in blocks]

        def log_likelihoods(point: Point) -> Floats:
            equation = knoke.Knoke(**self.model_parameters(point), lag=0)
            expected = [(exposure * equation.rate(block, years)).sum(axis=0) for block, exposure in exposures]
            terms: Floats = -np.concatenate(expected)
            terms[is_case] += np.log(equation.rate(cases, year_of_event))
            return terms

        return log_likelihoods

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        first = sets[0]
        on_fit: list[str] = []
        names = self._to_estimate(first, on_fit)
        require_events(first, names)
        point, rows = self.pooled(names, sets, context, on_fit)
        methods = [
            "We fitted Knoke's equation, with no lag, by the Poisson likelihood of each person's years of follow-up.",
            "Its form has not been checked against the paper.",
            *on_fit,
        ]
        fitted = Fitted(
            content={"type": "knoke", "parameters": self.model_parameters(point) | {"lag": 0}},
            parameters=len(names),
            tables={"coefficients": rows},
            notes=on_fit,
            methods=methods,
        )
        return other_death_by_inputs(knoke.INPUTS, context.predictors, sets, context).added_to(fitted)

    def _to_estimate(self, people: TrainingData, notes: list[str]) -> list[str]:
        """Without the parameters of a smoking status that has few cases."""
        names = list(self.search_ranges)
        status_of_cases = people.values["smoking_status"][people.is_case]
        for status, label, searched, in_equation in (
            (NEVER, "never", ("ln never-smoker's rate", "a1"), "a0 and a1"),
            (FORMER, "former", ("fading in 10 years", "fading lost in 20 years of age"), "c0 and c1"),
        ):
            if (status_of_cases == status).sum() < _FEW_IN_A_GROUP:
                names = [name for name in names if name not in searched]
                notes.append(
                    f"We did not fit {in_equation}, because fewer than {_FEW_IN_A_GROUP} cases were {label} smokers. "
                    "They keep their starting values, which are unverified."
                )
        return names
