"""The two-stage clonal expansion model and Knoke's, each by maximum likelihood."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats
from lungrisk.development.cox_fitting import coefficient_row, pooled_estimates, robust_by
from lungrisk.development.recipe import CENSORS_DEATH, IGNORES_DEATH, FitContext, Fitted, Recipe, Row, require_events
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError, UsageError
from lungrisk.models.catalogue import published_models
from lungrisk.models.engines import knoke, tsce
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import FORMER, NEVER
from lungrisk.stats.likelihood import Maximum, maximise
from lungrisk.wording import listed

Point = Mapping[str, float]
Likelihood = Callable[[Point], Floats]
_FEW_EVENTS, _FEW_IN_A_GROUP = 100, 20
_A_MOMENT = 1e-4


@dataclass(frozen=True)
class Free:
    """A parameter as it is searched for."""

    start: float
    low: float
    high: float


def _logs(start: float, low: float, high: float) -> Free:
    return Free(math.log(start), math.log(low), math.log(high))


class _ByLikelihood(Recipe):
    predictors = ("age", "smoking_status", "cigarettes_per_day", "smoking_years", "quit_years")
    required = predictors
    imputations, most_resamples = 5, 25
    free: Mapping[str, Free]

    @abstractmethod
    def likelihood(self, people: TrainingData) -> Likelihood:
        """Each person's, before weights."""

    @abstractmethod
    def natural(self, point: Point) -> dict[str, float]:
        """The parameters that the model file holds, by name."""

    def maximum(self, names: Sequence[str], people: TrainingData, start: Floats | None = None) -> Maximum:
        each, weights = self.likelihood(people), 1 if people.likelihood_weights is None else people.likelihood_weights
        bounds = np.array([(self.free[it].low, self.free[it].high) for it in names])
        usual = np.array([self.free[it].start for it in names])
        starts = [usual, usual + (bounds.mean(axis=1) - usual) / 3] if start is None else [start]
        found = maximise(
            lambda at: weights * each(dict(zip(names, at, strict=True))), starts, bounds, robust_by(people)
        )
        if not found.has_converged or np.isnan(found.variance).any():
            raise InputError(
                f"The fit does not converge: this cohort cannot tell {listed(names)} apart. Use one with more events "
                "and more varied ages and smoking, or update a published model with `lungrisk recalibrate`."
            )
        return found

    def pooled(
        self, names: Sequence[str], sets: Sequence[TrainingData], context: FitContext, notes: list[str]
    ) -> tuple[Point, list[Row]]:
        """Pooled as they were searched for. The errors of the parameters follow by the delta method."""
        fits: list[Maximum] = []
        for number, people in enumerate(sets, 1):
            context.on_step(f"Maximising the likelihood: {number} of {len(sets)}")
            fits.append(self.maximum(names, people, fits[0].at if fits else None))
        at = np.array([it.estimate for it in pooled_estimates([it.at for it in fits], [it.variance for it in fits])])
        variance = np.mean([it.variance for it in fits], axis=0)
        variance += np.cov([it.at for it in fits], rowvar=False) * (1 + 1 / len(fits)) if len(fits) > 1 else 0
        if bounded := [name for n, name in enumerate(names) if any(it.on_bound[n] for it in fits)]:
            notes.append(f"The search ended on a bound of {listed(bounded)}, so the errors shown are too small.")

        def values(at: Floats) -> Floats:
            return np.array([*self.natural(dict(zip(names, at, strict=True))).values()])

        point = dict(zip(names, at.tolist(), strict=True))
        slopes = np.column_stack([(values(at + it) - values(at - it)) / 2e-6 for it in 1e-6 * np.eye(at.size)])
        errors, rows = np.sqrt(np.diag(slopes @ variance @ slopes.T)), []
        for (name, value), se, moves in zip(
            self.natural(point).items(), errors, np.asarray(slopes.any(axis=1)), strict=True
        ):
            it = stats.Estimate(value, float(se))
            # A power may take either sign; a rate or a factor may not.
            limits = it.with_normal_interval() if name in names or value <= 0 else it.with_log_interval()
            rows += [coefficient_row(name, replace(limits, p=math.nan), None)] * bool(moves)
        return point, rows


def _people(people: TrainingData) -> People:
    return People(
        people.size, {name: it.astype(float) for name, it in people.values.items() if name in (*tsce.INPUTS, "sex")}
    )


class TsceRecipe(_ByLikelihood):
    name = "tsce"
    takes = ("select",)
    free = {  # noqa: RUF012 - never changed
        "ln nu0": _logs(1e-7, 1e-9, 1e-5),
        "ln g0": _logs(0.08, 0.01, 0.3),
        # Fitting the effect of 20 a day removes most of its correlation with the power.
        "ln promotion": _logs(1, 0.01, 3),
        "prom_p": Free(0.3, 0, 1),
        "conversion": Free(0.5, 0, 50),
        "initiation": Free(0.5, 0, 50),
        "ln male": Free(0, -3, 3),
        "ln multiplier": Free(0, -8, 8),
    }

    def wanted(self, named: Sequence[str]) -> dict[str, bool]:
        return super().wanted(named) | {"sex": False}

    def natural(self, point: Point) -> dict[str, float]:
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
        found = self.natural(point)
        if "multiplier" in found:
            old: Any = published_models()["tsce_cps_death"].formula
            return tsce.BySex(*(replace(it, cells=it.cells * found["multiplier"]) for it in (old.female, old.male)))
        male, power = found.pop("male"), found["prom_p"]
        women = tsce.Parameters(cells=1e7, alpha0=3, mu0=found["nu0"], lag=5, conv_p=power, init_p=power, **found)
        return tsce.BySex(women, replace(women, cells=1e7 * male))

    def likelihood(self, people: TrainingData) -> Likelihood:
        person, time, is_case = _people(people), np.asarray(people.follow_up.time), people.is_case
        cases = person.take(is_case)

        def each(point: Point) -> Floats:
            by_sex = self.by_sex(point)
            entry, end = tsce.cumulative_hazard(by_sex.of(person), person, np.array([0 * time, time]))
            before = tsce.cumulative_hazard(by_sex.of(cases), cases, time[is_case] - _A_MOMENT)
            terms: Floats = entry - end
            terms[is_case] += np.log((end[is_case] - before) / _A_MOMENT)
            return terms

        return each

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        first, names, notes = sets[0], list(self.free)[:4], [IGNORES_DEATH.replace("As in the paper, d", "D")]
        has_sex, is_few = any(it.text == "sex" for it in context.predictors), first.is_case.sum() < _FEW_EVENTS
        require_events(first, [])
        if context.settings.select == "backward":
            raise UsageError("The tsce recipe takes --select forward or none.")
        if is_few and not has_sex:
            raise InputError(
                f"With fewer than {_FEW_EVENTS} events, only the level of tsce_cps_death is fitted, "
                "which needs sex. Add that column."
            )
        if is_few:
            names = ["ln multiplier"]
            notes.append(
                f"With fewer than {_FEW_EVENTS} events, we fitted only a multiplier of tsce_cps_death's hazard."
            )
        elif context.settings.select == "forward":
            best = self.maximum(names, first)
            for extra in ("conversion", "initiation", *["ln male"] * has_sex):
                context.on_step(f"Trying a further term: {extra}")
                try:
                    trial = self.maximum([*names, extra], first, np.append(best.at, self.free[extra].start))
                except InputError:
                    continue
                if trial.log_likelihood > best.log_likelihood + 1:
                    names, best = [*names, extra], trial
            notes.append(f"Forward selection by AIC added {listed(names[4:]) or 'nothing'}.")
        if not (first.values["smoking_status"] == NEVER).any():
            notes.append("The cohort has no never-smokers, so the background rates rest on the form of the model.")
        point, rows = self.pooled(names, sets, context, notes)
        content = {"type": "tsce", **asdict(self.by_sex(point))}
        methods = [
            "We fitted the two-stage clonal expansion model by maximum likelihood, with age as the time scale and "
            "delayed entry."
        ]
        if not is_few:
            methods.append(
                f"We estimated {listed(row['term'] for row in rows)}, and fixed 10⁷ cells, a division rate of 3 a "
                "year, equal background rates of initiation and conversion, and a lag of 5 years."
            )
        methods += [*notes[1:], CENSORS_DEATH]
        if not is_few:
            notes.append("The rates are strongly correlated: rely on the risks, not on the biology.")
        return Fitted(
            content=content, parameters=len(names), tables={"coefficients": rows}, notes=notes, methods=methods
        )


class KnokeRecipe(_ByLikelihood):
    name = "knoke"
    outcomes = ("lung_cancer_death", "lung_cancer")
    # Each level is that of a typical person, which removes most of its correlation with the powers.
    free = {  # noqa: RUF012 - never changed
        "ln never-smoker's rate": _logs(9e-13 * 60**4.6, 1e-7, 0.02),
        "a1": Free(4.6, 0, 12),
        "ln excess rate": _logs(1.5e-13 * 60**2.4 * 20**0.87 * 40**2.9, 1e-6, 0.1),
        "b1": Free(2.4, -5, 12),
        "b2": Free(0.87, 0, 3),
        "b3": Free(2.9, 0, 8),
        "fading in 10 years": Free(10 * (0.27 - 50 * 0.0028), -1, 10),
        "fading lost in 20 years of age": Free(200 * 0.0028, -4, 4),
    }

    def natural(self, point: Point) -> dict[str, float]:
        never, a1, excess, b1, b2, b3, fading, lost = (point.get(name, it.start) for name, it in self.free.items())
        a0, b0 = math.exp(never) / 60**a1, math.exp(excess) / (60**b1 * 20**b2 * 40**b3)
        return {
            "a0": a0,
            "a1": a1,
            "b0": b0,
            "b1": b1,
            "b2": b2,
            "b3": b3,
            "c0": fading / 10 + lost / 4,
            "c1": lost / 200,
        }

    def likelihood(self, people: TrainingData) -> Likelihood:
        person, time, is_case = _people(people), np.asarray(people.follow_up.time), people.is_case
        cases, last_year = person.take(is_case), np.maximum(np.ceil(time[is_case]) - 1, 0)
        years = np.arange(math.ceil(time.max()), dtype=float)[:, None]
        exposure = np.clip(time - years, 0, 1)

        def each(point: Point) -> Floats:
            equation = knoke.Knoke(**self.natural(point), lag=0)
            terms: Floats = -(exposure * equation.rate(person, years)).sum(axis=0)
            terms[is_case] += np.log(equation.rate(cases, last_year))
            return terms

        return each

    def fit(self, sets: Sequence[TrainingData], context: FitContext) -> Fitted:
        first, names, notes = sets[0], list(self.free), [IGNORES_DEATH]
        status = first.values["smoking_status"][first.is_case]
        for group, who, own, held in (
            (NEVER, "never", names[:2], "a0 and a1"),
            (FORMER, "former", names[6:], "c0 and c1"),
        ):
            if (status == group).sum() < _FEW_IN_A_GROUP:
                names = [it for it in names if it not in own]
                notes.append(
                    f"We did not fit {held}, because fewer than {_FEW_IN_A_GROUP} cases were {who} smokers. They "
                    "keep their starting values, which are unverified."
                )
        require_events(first, names)
        point, rows = self.pooled(names, sets, context, notes)
        content = {"type": "knoke", "parameters": self.natural(point) | {"lag": 0}}
        methods = [
            "We fitted Knoke's equation, with no lag, by the Poisson likelihood of each person's years of follow-up.",
            "Its form has not been checked against the paper.",
            *notes[1:],
            CENSORS_DEATH,
        ]
        return Fitted(
            content=content, parameters=len(names), tables={"coefficients": rows}, notes=notes, methods=methods
        )
