"""`--chances`: how likely each person who must be asked is to qualify."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.imputation.histories import PARENTS
from lungrisk.cohorts.imputation.hot_deck import AMOUNTS, STATUS, HotDeck
from lungrisk.errors import InputError
from lungrisk.people.batch import People
from lungrisk.people.exclusions import anyone_excluded
from lungrisk.people.ranges import as_ranges
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import NEVER, VARIABLES
from lungrisk.results import metrics
from lungrisk.results.result import of_share
from lungrisk.results.table import Holds, ResultRow, ResultTable, Tables, row_about
from lungrisk.scoring.checked_rule import no_cells
from lungrisk.scoring.rule_bounds import ASK, INVITE, NO, RuleBounds, rule_bounds
from lungrisk.selection.decisions import Decided, Evaluated
from lungrisk.selection.donors import (
    FEWEST_RECORDS,
    MOST_DONORS,
    SETS,
    DonorSample,
    Shortage,
    as_recorded,
    evenly_chosen,
    fit_hot_deck,
    shortages,
)
from lungrisk.selection.questions import open_questions
from lungrisk.selection.selector import Selector
from lungrisk.wording import listed

# It has one row.
CHANCES = ResultTable("chances", Holds.PEOPLE, extras=("takes_all_for_smokers",), is_written=False)
CALLS = ResultTable("calls", Holds.PEOPLE, keys=("per_cent_called",))

# A chance is given in thousandths, so its counts are exact whatever the batches.
_STEPS = 1000
_PER_CENTS_CALLED = range(5, 101, 5)
# Besides the rule's inputs, these tell of a person's smoking.
_PREDICTORS = ("age", "sex", "race", "education", "copd")
# Donors may be so many years younger or older than those who are asked.
_AGE_MARGIN = 5
# Each person gets from 3 to 16 draws from each set: fewer where more people are asked.
_DRAWS_IN_A_SET, _FEWEST_DRAWS, _MOST_DRAWS = 500_000, 3, 16
_DRAWS_AT_A_TIME = 32_768
_ASKED_FOR_THE_ERROR = 500
# The chance is left empty if what no donor has could move it by more.
_MOST_UNDECIDED = 0.02
# The share of those to ask who may be asked a question that cannot be learnt.
_MOST_LEFT_EMPTY = 0.25
# Of Student's t with SETS - 1 degrees of freedom, and of the normal distribution.
_T, _Z = 2.131, 1.960


@dataclass(frozen=True)
class Chances:
    # NaN for those who are not asked, and where it could not be learnt.
    values: Floats
    asked: int
    # The standard error of the mean of drawn chances, which is the same for every batch.
    learning_error: float
    takes_all_for_smokers: bool


@dataclass(frozen=True)
class ChanceModel:
    hot_deck: HotDeck
    draws: int
    # Flags that are 0 among the donors for want of a code, so that nothing says how often that is wrong.
    unrecorded: frozenset[str]
    takes_all_for_smokers: bool
    # The files of --chances-from.
    paths: tuple[Path, ...] = ()
    learning_error: float = 0

    @classmethod
    def learnt_from(cls, selector: Selector, main: DonorSample, reference: DonorSample | None = None) -> "ChanceModel":
        """`main` is of the file that is decided on. It gives the donors too, unless there is a reference."""
        _, evaluated, decided = selector.select(main.frame)
        variables = {name: VARIABLES[name] for name in _PREDICTORS} | dict(evaluated.bounds.variables)
        is_open = (decided.decisions == ASK) & (evaluated.by_rule != INVITE)
        asked = _to_draw(evaluated, variables, is_open)
        source = reference or main
        as_read = source.plan.prepare(source.frame).people if reference else evaluated.results.people
        bounds = rule_bounds(selector.rule, as_read, no_cells, np.arange(as_read.size), given=source.plan.mapping.given)
        donors = _donors(_with_predictors(bounds, as_read, variables), as_read, variables, asked.people)
        takes_all_for_smokers = _takes_all_for_smokers(asked.people, donors)
        if reference and takes_all_for_smokers and (evaluated.results.people[STATUS] == NEVER).any():
            raise InputError(
                f"{source.name} has no never-smokers, so everyone whose smoking status is unknown would be taken to "
                "have smoked. Give --chances-from a file that has them too."
            )

        short = shortages(donors, variables)
        hot_deck, unasked = fit_hot_deck(donors, variables, _learnable(donors, bounds, variables, short))
        has_gaps = is_open & (evaluated.by_rule == ASK)
        if has_gaps.any():
            _refuse_shortages(evaluated.bounds.of_rows(has_gaps), short | unasked, source, as_read)

        asked_in_all = is_open.sum() * main.out_of / max(is_open.size, 1)
        draws = SETS * int(np.clip(_DRAWS_IN_A_SET // max(asked_in_all, 1), _FEWEST_DRAWS, _MOST_DRAWS))
        unrecorded = frozenset(name for name in bounds.variables if as_read.marked(name, "unrecorded").any())
        model = cls(hot_deck, draws, unrecorded, takes_all_for_smokers)
        return replace(model, learning_error=model._learning_error(asked))

    def _learning_error(self, asked: RuleBounds) -> float:
        """From how the mean chance of some who are asked differs from set to set."""
        everyone = np.ones(asked.people.size, dtype=bool)
        places = evenly_chosen(asked.people, self.hot_deck.variables, everyone, _ASKED_FOR_THE_ERROR)
        some = replace(asked, people=asked.people.at(places), places=asked.places[places])
        draws = SETS * _FEWEST_DRAWS
        by_set = np.array([self._drawn_chances(some, np.full(draws, number), number) for number in range(SETS)])
        by_set = by_set[:, ~np.isnan(by_set).any(axis=0)]
        return math.sqrt((1 + 1 / SETS) * by_set.mean(axis=1).var(ddof=1)) if by_set.size else 0

    def chances(self, selector: Selector, evaluated: Evaluated, decided: Decided) -> Chances:
        is_asked = decided.decisions == ASK
        # Those who are asked only about an exclusion or for a place do meet the rule.
        values = np.where(is_asked & (evaluated.by_rule == INVITE), 1.0, np.nan)
        rows = is_asked & (evaluated.by_rule != INVITE)
        for name in self.unrecorded:
            rows &= ~((evaluated.by_rule == NO) & evaluated.bounds.people.marked(name, "unrecorded"))
        asked = _to_draw(evaluated, self.hot_deck.variables, rows)
        drawn = self._drawn_chances(asked, np.arange(self.draws) % SETS)
        # The bounds have shown that either answer is possible.
        values[rows] = np.clip(np.round(drawn * _STEPS), 1, _STEPS - 1) / _STEPS
        return Chances(values, int(is_asked.sum()), self.learning_error, self.takes_all_for_smokers)

    def _drawn_chances(self, asked: RuleBounds, sets: Indices, seed: int = 0) -> Floats:
        chances = np.empty(asked.people.size)
        # People who have the same gaps share more of the work.
        order = np.lexsort([asked.people.unknown(name) for name in reversed([*self.hot_deck.decks, STATUS])])
        at_a_time = _DRAWS_AT_A_TIME // sets.size
        for start in range(0, order.size, at_a_time):
            places = order[start : start + at_a_time]
            people = asked.people.at(places)
            values, weights = self.hot_deck.draw(people, sets, seed)
            drawn = replace(
                asked,
                people=_one_row_for_each_draw(people, {name: values[name] for name in asked.variables}, sets.size),
                places=asked.places[places].repeat(sets.size),
            )
            decisions = drawn.decisions_in(drawn.regions).reshape(weights.shape)
            weights /= weights.sum(axis=1, keepdims=True)
            undecided = (weights * (decisions == ASK)).sum(axis=1)
            qualifying = (weights * (decisions == INVITE)).sum(axis=1)
            chances[places] = np.where(undecided > _MOST_UNDECIDED, np.nan, qualifying + undecided / 2)
        return chances


def _one_row_for_each_draw(people: People, values: Mapping[str, Floats], draws: int) -> People:
    drawn = People(people.size * draws)
    for name, columns in values.items():
        drawn.values[name] = np.broadcast_to(columns, (people.size, draws)).ravel()
        if name in people.ranges and np.isnan(columns).any():
            low, high = people.ranges[name]
            drawn.set_range(name, low.repeat(draws), high.repeat(draws), drawn.unknown(name))
    return drawn


def _with_predictors(bounds: RuleBounds, as_read: People, variables: Mapping[str, Variable]) -> People:
    """The people as the rule sees them, with the further variables that tell of their smoking."""
    others = as_ranges(as_read, [name for name in variables if name not in bounds.variables])
    for name in others.values:
        others.fill(name, np.nan, as_read.marked(name, "assumed"))
    people = bounds.people
    return People(people.size, others.values | people.values, people.remarks, others.ranges | people.ranges)


def _to_draw(evaluated: Evaluated, variables: Mapping[str, Variable], rows: Bools) -> RuleBounds:
    """Those rows. The assumed values are open for whoever would be a `no` but for --ask-assumed."""
    bounds = evaluated.bounds.of_rows(rows)
    is_assumed_no = evaluated.by_rule[rows] == NO
    people = _with_predictors(bounds, evaluated.results.people.take(rows), variables)
    for name in bounds.variables:
        is_open = is_assumed_no & bounds.people.marked(name, "assumed", "unrecorded")
        people.fill(name, np.nan, is_open)
        people.drop_range(name, is_open)
    # Taking the remarks along for every draw would be slow.
    return replace(bounds, people=replace(people, remarks={}))


def _donors(bounded: People, as_read: People, variables: Mapping[str, Variable], asked: People) -> People:
    """Of about the age of those who are asked. Nobody is chosen by their history or by their decision."""
    people = as_recorded(bounded, as_read, variables)
    rows = ~anyone_excluded(as_read) & ~(people.unknown(STATUS) & ~people.has_range(STATUS))
    ages = np.fmax(asked.low("age"), asked["age"])
    if not np.isnan(ages).all():
        rows &= ~(people.high("age") < np.nanmin(ages) - _AGE_MARGIN)
        rows &= ~(people.low("age") > np.nanmax(ages) + _AGE_MARGIN)
    return people.at(evenly_chosen(people, variables, rows, MOST_DONORS))


def _learnable(
    donors: People, bounds: RuleBounds, variables: Mapping[str, Variable], short: Mapping[str, Shortage]
) -> list[str]:
    """In the order in which they are drawn: the best known first, and a parent before its children."""

    def tells_nothing(name: str) -> bool:
        return name not in bounds.variables and np.nanmin(donors[name]) == np.nanmax(donors[name])

    names = [name for name in variables if name not in short and name != "smoking_start_age"]
    names = [name for name in names if not tells_nothing(name) and not (name in AMOUNTS and STATUS in short)]
    return sorted(names, key=lambda name: (name in PARENTS, name != "age", donors.unknown(name).sum()))


def _refuse_shortages(asked: RuleBounds, short: Mapping[str, Shortage], source: DonorSample, as_read: People) -> None:
    """Where many are asked something that cannot be learnt. A few only go without a chance."""
    derived = set() if "smoking_years" in short else {"smoking_start_age"}
    if "pack_years" not in short:
        derived |= {"cigarettes_per_day", "smoking_years"} - set(asked.rule.inputs)
    questions = open_questions(asked)
    lacking = sorted(name for name in (questions.keys() & short.keys()) - derived)
    lacking = [name for name in lacking if questions[name].mean() > _MOST_LEFT_EMPTY]
    if not lacking:
        return
    cure = "State a value with --assume, or name a file of fuller records with --chances-from."
    if absent := [name for name in lacking if as_read.unknown(name).all() and not as_read.has_range(name).any()]:
        raise InputError(f"--chances cannot learn {listed(absent)}, which nobody in {source.name} has. {cure}")
    is_sampled = source.frame.height < source.out_of
    where = f"a sample of {source.name}" if is_sampled else source.name
    counts = listed(f"{name} for {short[name].records} {short[name].among}" for name in lacking)
    raise InputError(
        f"--chances has too few fuller records to learn from. At about the ages of those to ask, {where} has "
        f"{counts}, and {FEWEST_RECORDS} are needed. {cure}"
    )


def _takes_all_for_smokers(asked: People, donors: People) -> bool:
    """Right in a list of ever-smokers, and wrong where a blank stands for never. Only the user knows which."""
    may_never_have_smoked = asked.unknown(STATUS) & ~(asked.low(STATUS) > NEVER)
    return bool(may_never_have_smoked.any() and donors.size and not (donors[STATUS] == NEVER).any())


@dataclass
class ChanceCounts:
    # The people with each chance, from 0 to 1.
    people: Indices = field(default_factory=lambda: np.zeros(_STEPS + 1, dtype=np.intp))
    asked: int = 0
    takes_all_for_smokers: bool = False
    learning_error: float = 0

    def add(self, chances: Chances) -> None:
        known = chances.values[~np.isnan(chances.values)]
        self.people += np.bincount(np.round(known * _STEPS).astype(np.intp), minlength=_STEPS + 1)
        self.asked += chances.asked
        self.takes_all_for_smokers = chances.takes_all_for_smokers
        self.learning_error = chances.learning_error

    def tables(self) -> Tables:
        chances = np.arange(_STEPS + 1) / _STEPS
        people, certain = int(self.people.sum()), int(self.people[-1])
        expected = float(self.people @ chances)
        by_luck = _Z * math.sqrt(self.people @ (chances * (1 - chances)))
        margin = math.hypot(by_luck, _T * self.learning_error * (people - certain))
        totals = {
            metrics.WITH_A_CHANCE: people,
            metrics.WITHOUT_A_CHANCE: self.asked - people,
            metrics.MEET_THE_RULE: certain,
            metrics.QUALIFYING: expected,
            metrics.QUALIFYING_LOW: max(math.floor(expected - margin), certain),
            metrics.QUALIFYING_HIGH: min(math.ceil(expected + margin), people),
        }
        everyone = row_about(totals, takes_all_for_smokers=self.takes_all_for_smokers)
        return {CHANCES: [everyone], CALLS: self._calls() if people else []}

    def _calls(self) -> list[ResultRow]:
        """Calling from the highest chance down."""
        called = np.append(0, np.cumsum(self.people[::-1]))
        expected_so_far = np.append(0, np.cumsum((self.people * np.arange(_STEPS + 1))[::-1])) / _STEPS
        rows = []
        for per_cent in _PER_CENTS_CALLED:
            calls = math.ceil(called[-1] * per_cent / 100)
            qualifying = float(np.interp(calls, called, expected_so_far))
            share_found = of_share(qualifying / expected_so_far[-1], qualifying, expected_so_far[-1])
            results = {metrics.CALLS_MADE: calls, metrics.QUALIFYING: qualifying, metrics.SHARE_FOUND: share_found}
            rows.append(row_about(results, per_cent_called=per_cent))
        return rows
