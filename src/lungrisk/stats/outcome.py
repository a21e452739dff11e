"""What happened to people by a horizon, under censoring and competing events."""

import math
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Bools, Floats, Indices, number_reached, order_of, sums_by
from lungrisk.errors import InputError, UsageError
from lungrisk.stats.checked import flags, numbers
from lungrisk.stats.estimate import Estimate, Z, exact_limits
from lungrisk.stats.incidence import Exits, from_the_end, incidence_curve, incidence_with_influence
from lungrisk.stats.survey import Survey, standard_error, weights_of

Method = Literal["aj", "km", "binary"]
METHODS: tuple[Method, ...] = get_args(Method)
Rows = Bools | Indices | slice


class Outcome:
    """The event, the time to it or to the end of follow-up, and any competing event.

    ======  ===========================  ===============  ================
    method  censored before the horizon  competing event  observed risk
    ======  ===========================  ===============  ================
    aj      reweighted                   non-case         Aalen-Johansen
    km      reweighted                   censored         1 − Kaplan-Meier
    binary  non-case                     non-case         share of cases
    ======  ===========================  ===============  ================

    An event at exactly the horizon is a case, and someone censored there is a non-case. At tied times
    events come before censoring. Where `event` and `competing` are both set, the event counts. Without
    times, only `binary` is possible. With a `survey`, every statistic is weighted, and its interval follows the design.

    `censoring_groups` gives each person a number. Censoring is then estimated within each group, and an observed risk
    is the mean of the groups' risks, weighted by their sizes.
    """

    def __init__(
        self,
        event: ArrayLike,
        time: ArrayLike | None = None,
        *,
        horizon: float | None = None,
        competing: ArrayLike | None = None,
        method: Method | None = None,
        survey: Survey | None = None,
        censoring_groups: ArrayLike | None = None,
    ) -> None:
        self.method: Method = _checked_method(method, time, horizon)
        happened = flags(event, "event")
        self.n = happened.size
        self.survey = survey
        if survey is not None and not weights_of(survey, self.n).all():
            raise InputError(
                "Some weights are 0. Leave those people out of every array, and of the survey with `take`."
            )
        self.horizon = math.inf if horizon is None else horizon
        self.time = None if time is None else numbers(time, "time", self.n, low=0)
        exit_time = np.full(self.n, math.inf) if self.time is None else self.time
        if exit_time.max() < self.horizon:
            raise InputError(f"Nobody is followed as far as the horizon {horizon:g}. Choose a shorter one.")

        within = exit_time <= self.horizon
        competes = np.zeros(self.n, dtype=bool) if competing is None else flags(competing, "competing", self.n)
        competes = competes & ~happened & within
        self.is_case: Bools = happened & within
        self.events = int(np.count_nonzero(self.is_case))
        self.competing_events = int(np.count_nonzero(competes))
        self.censored_early = int(np.count_nonzero((exit_time < self.horizon) & ~self.is_case & ~competes))

        # From here on the methods differ only in what they are shown.
        self._competing = competes
        # Under `km` a competing event is a censoring, and under `binary` everyone reaches the horizon.
        self._competes = competes if self.method == "aj" else np.zeros(self.n, dtype=bool)
        self._exit = np.full(self.n, float(self.horizon)) if self.method == "binary" else exit_time
        self.censoring_groups = None if censoring_groups is None else self._checked_groups(censoring_groups)

    def _checked_groups(self, labels: ArrayLike) -> Indices:
        if self.method == "binary":
            raise UsageError("The method binary ignores censoring, so it takes no censoring_groups. Use aj or km.")
        distinct, groups = np.unique(numbers(labels, "censoring_groups", self.n), return_inverse=True)
        unfollowed = self._unfollowed(groups, slice(None))
        if unfollowed.size:
            raise InputError(
                f"Nobody in the censoring group {distinct[unfollowed[0]]:g} is followed as far as the horizon "
                f"{self.horizon:g}. Join it to another group, or choose a shorter horizon."
            )
        return groups

    def _unfollowed(self, groups: Indices, rows: Rows) -> Indices:
        """The groups in which some of those people are censored, and none is left to stand for them."""
        censored = np.bincount(groups[rows], self._is_censored[rows])
        followed = np.bincount(groups[rows], self._exit[rows] >= self.horizon)
        return np.flatnonzero((censored > 0) & (followed == 0))

    @cached_property
    def _is_censored(self) -> Bools:
        """Before the horizon, as the method sees it."""
        return (self._exit < self.horizon) & ~self.is_case & ~self._competes

    @property
    def has_censoring(self) -> bool:
        return bool(self._is_censored.any())

    @cached_property
    def is_unweighted(self) -> bool:
        """Whether all of `weights` are 1, so that people need only be counted."""
        return self.survey is None and not self.has_censoring

    def result(self, estimate: float, se: float = math.nan, method: str = "") -> Estimate:
        return Estimate(float(estimate), float(se), n=self.n, events=self.events, method=method)

    def take(self, rows: Bools | Indices, *, times: Floats | None = None) -> "Outcome":
        """The outcome of a subgroup, whose censoring is estimated anew. `times` multiplies their weights."""
        survey = None if self.survey is None else self.survey.take(rows)
        if times is not None:
            survey = Survey(self.person_weights[rows] * times)
        time, horizon = (None, None) if self.time is None else (self.time[rows], self.horizon)
        competing = self._competing[rows]
        groups = None if self.censoring_groups is None else self.censoring_groups[rows]
        return Outcome(
            self.is_case[rows],
            time,
            horizon=horizon,
            competing=competing,
            method=self.method,
            survey=survey,
            censoring_groups=groups,
        )

    def standard_error(self, influence: Floats) -> float:
        return standard_error(influence, self.survey)

    def mean(self, values: Floats) -> float:
        """Over everyone, censored or not."""
        return float(values.mean() if self.survey is None else np.average(values, weights=self.survey.weights))

    @cached_property
    def person_weights(self) -> Floats:
        """The survey's, or ones."""
        return weights_of(self.survey, self.n)

    @cached_property
    def total(self) -> float:
        """The people that these stand for."""
        return float(self.person_weights.sum())

    @cached_property
    def weights(self) -> Floats:
        """`person_weights` over the chance of being still uncensored; 0 if censored early. The sum is the same."""
        if not self.has_censoring:
            return self.person_weights
        if self.censoring_groups is None:
            return self._reweighted(slice(None))
        weights = np.empty(self.n)
        for group in range(self.censoring_groups.max() + 1):
            rows = np.flatnonzero(self.censoring_groups == group)
            weights[rows] = self._reweighted(rows)
        return weights

    def _reweighted(self, rows: Rows) -> Floats:
        order = exit_order(self._exit[rows], ~self.is_case[rows] & ~self._competes[rows])
        weights, leaves = self.person_weights[rows][order], self._is_censored[rows][order]
        remaining = np.arange(weights.size, 0.0, -1) if self.survey is None else from_the_end(weights)
        # Each censored person's weight passes to those who remain. The last person is followed to the horizon.
        gains = np.ones(weights.size)
        np.divide(remaining[:-1], remaining[1:], out=gains[1:], where=leaves[:-1])
        reweighted = np.empty(weights.size)
        reweighted[order] = np.cumprod(gains, out=gains) * weights * ~leaves
        return reweighted

    @cached_property
    def cases(self) -> Indices:
        return np.flatnonzero(self.is_case)

    @cached_property
    def other_weights(self) -> Floats:
        """`weights`, but 0 for the cases."""
        return self.weights * ~self.is_case

    @cached_property
    def event_times(self) -> Floats:
        """Of events and competing events, up to the horizon."""
        return np.unique(self._exit[self.is_case | self._competes])

    @cached_property
    def cells(self) -> Indices:
        """Each person's place in the flattened table of exits."""
        cells = number_reached(self.event_times, self._exit)
        cells *= 3
        cells += self.is_case.view(np.uint8) + 2 * self._competes.view(np.uint8)
        return cells

    def exits(self, among: Rows = slice(None)) -> Exits:
        weights = None if self.survey is None else self.survey.weights[among]
        return np.bincount(self.cells[among], weights, 3 * (self.event_times.size + 1)).reshape(-1, 3).astype(float)

    def risk_with_influence(self, among: Rows = slice(None)) -> tuple[float, Floats]:
        """The risk of those people, and everyone's share of its error."""
        if self.censoring_groups is not None:
            return self.risk_within(self.censoring_groups, among)
        risk, by_cell = incidence_with_influence(self.exits(among))
        influence = np.zeros(self.n)
        influence[among] = by_cell.ravel()[self.cells[among]] * self.person_weights[among]
        return risk, influence

    def risk_within(self, groups: Indices, among: Rows = slice(None)) -> tuple[float, Floats]:
        """The same, with censoring estimated within each of these groups, which are numbered from 0."""
        weights, influence = self.person_weights[among], np.zeros(self.n)
        if not weights.size:
            return 0.0, influence
        if self._unfollowed(groups, among).size:
            return self._weighted_share_of_cases(among)
        cells, exits = self._exits_by_group(groups, among)
        sizes = exits.sum(axis=(1, 2))
        risks, by_cell = map(np.array, zip(*map(incidence_with_influence, exits), strict=True))
        risk = min(float(np.average(risks, weights=sizes)), 1.0)
        # One more person moves the risk of their group, and its share of everyone.
        by_cell = (sizes[:, None, None] * by_cell + (risks - risk)[:, None, None]) / sizes.sum()
        influence[among] = by_cell.ravel()[cells] * weights
        return risk, influence

    def _exits_by_group(self, groups: Indices, among: Rows) -> tuple[Indices, Floats]:
        """Those people's places in a stack of tables of exits, one for each group; and that stack."""
        shape = (int(groups[among].max()) + 1, self.event_times.size + 1, 3)
        cells = groups[among] * math.prod(shape[1:]) + self.cells[among]
        return cells, sums_by(cells, self.person_weights[among], math.prod(shape)).reshape(shape)

    def _weighted_share_of_cases(self, among: Rows) -> tuple[float, Floats]:
        """For people too few to show their own censoring in some group: they keep the weights of the whole groups."""
        weights, is_case, influence = self.weights[among], self.is_case[among], np.zeros(self.n)
        if not weights.any():
            return 0.0, influence
        risk = float(np.average(is_case, weights=weights))
        influence[among] = weights * (is_case - risk) / weights.sum()
        return risk, influence

    def risk_curve(self, among: Rows) -> Floats:
        """The risk of those people at the start, and by each of `event_times`."""
        groups = self.censoring_groups
        if groups is None or not self.weights[among].any():
            return incidence_curve(self.exits(among))
        if self._unfollowed(groups, among).size:
            weights = self.weights[among]
            cases = np.bincount(self.cells[among] // 3, weights * self.is_case[among], self.event_times.size + 1)
            return np.asarray(np.cumsum(cases) / weights.sum())
        _, exits = self._exits_by_group(groups, among)
        curves = [incidence_curve(table) for table in exits]
        return np.asarray(np.average(curves, axis=0, weights=exits.sum(axis=(1, 2))))

    def observed_risk(self, among: ArrayLike | None = None) -> Estimate:
        """The risk by the horizon, in everyone or in those flagged, with a log-log interval."""
        return self._risk_of_everyone if among is None else self.risk_of(np.flatnonzero(flags(among, "among", self.n)))

    @cached_property
    def _risk_of_everyone(self) -> Estimate:
        return self.risk_of(slice(None))

    def risk_of(self, rows: Rows) -> Estimate:
        """As `observed_risk`, for the people at these places."""
        is_case = self.is_case[rows]
        people, cases = is_case.size, int(np.count_nonzero(is_case))
        if self.is_unweighted:
            # Without censoring, the Aalen-Johansen estimate is the share of cases, and its variance is binomial.
            risk = cases / max(people, 1)
            se = math.sqrt(risk * (1 - risk) / max(people, 1))
        elif self.survey is None and self.censoring_groups is None:
            exits = self.exits(rows)
            risk, by_cell = incidence_with_influence(exits)
            se = math.sqrt(np.vdot(exits * by_cell, by_cell))
        else:
            risk, influence = self.risk_with_influence(rows)
            se = self.standard_error(influence)
        if 0 < risk < 1 - 1e-12:
            spread = math.exp(min(Z * se / ((1 - risk) * -math.log1p(-risk)), 700))
            low, high = 1 - (1 - risk) ** (1 / spread), 1 - (1 - risk) ** spread
        else:
            # No variance can be seen, so fall back on the people whose outcome is known.
            low, high = exact_limits(round(risk), int(np.count_nonzero(self.weights[rows])))
        return Estimate(risk if people else math.nan, se, low, high, n=people, events=cases, method=self.method)


def _checked_method(method: Method | None, time: ArrayLike | None, horizon: float | None) -> Method:
    method = method or ("binary" if time is None else "aj")
    if method not in METHODS:
        raise UsageError(f"method must be aj, km or binary, not {method!r}.")
    if time is None and method != "binary":
        raise UsageError(f"The method {method} needs times. Give them, or use binary.")
    if (time is None) != (horizon is None) or (horizon is not None and not horizon > 0):
        raise UsageError("Give times together with a horizon above 0, or neither.")
    return method


def exit_order(time: Floats, is_censored: Bools) -> Indices | slice:
    """By time, and at one time the censored last. Statistics are several times quicker on people in this order."""
    # The bits of a float rise with it, and its sign is free to make room.
    return order_of(time.view(np.uint64) << np.uint64(1) | is_censored)


def as_outcome(outcome: Outcome | ArrayLike) -> Outcome:
    """Plain 0s and 1s are an outcome without times."""
    return outcome if isinstance(outcome, Outcome) else Outcome(outcome)
