"""The counts of a selection. They take the same memory however many people there are."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from lungrisk.cohorts.imputation.records import as_observed
from lungrisk.errors import UsageError
from lungrisk.files.cells import as_words
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.bands import MOST_LEVELS, UNKNOWN, Bands, bands_for, refuse_many
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.results.identifying import OTHER_VALUES, with_small_groups_pooled
from lungrisk.scoring.plan import Plan, Prepared, Scored
from lungrisk.scoring.planning import Planned
from lungrisk.scoring.rule_bounds import DECISIONS, INVITE
from lungrisk.scoring.tally import Tally
from lungrisk.selection.decisions import Decided

_USUAL = (("sex",), ("age",), ("ethnicity", "race"), ("imd_decile", "townsend"))


def _counters() -> defaultdict[str, Counter[str]]:
    return defaultdict(Counter)


@dataclass
class Summary:
    tally: Tally
    # The variables to count by, with their bands; and the file's other columns.
    bands: dict[str, Bands]
    columns: list[str]
    decisions: Counter[str] = field(default_factory=Counter)
    # By variable, level and decision.
    groups: dict[str, defaultdict[str, Counter[str]]] = field(default_factory=dict)
    # By decision: those that an assumption holds up.
    assumed: Counter[str] = field(default_factory=Counter)
    # By question: the people who are asked it, those asked it first, and those asked nothing else.
    questions: defaultdict[str, Counter[str]] = field(default_factory=_counters)
    # By question: the people whom usual answers would settle.
    settled: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    # By result column, among the invited: the people with bounds, and the sums of those.
    expected: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0, 0.0, 0.0]))
    eligible_in: Counter[int] = field(default_factory=Counter)

    def add(self, scored: Scored, decided: Decided) -> None:
        decisions, prepared = decided.decisions, scored.prepared
        self.tally.add(scored)
        self.decisions.update(_counted(decisions))
        self.assumed.update(_counted(decisions[decided.rests_on_assumption]))
        years = decided.eligible_in_years
        self.eligible_in.update(dict(enumerate(np.bincount(years[~np.isnan(years)].astype(int)).tolist())))
        self._add_groups(prepared, decisions)
        if decided.questions:
            names = sorted(decided.questions)
            ranks = np.array([decided.questions[it].rank for it in names])
            is_asked, first = ~np.isnan(ranks), np.nan_to_num(ranks, nan=-np.inf).argmax(axis=0)
            for number, (name, rows) in enumerate(zip(names, is_asked, strict=True)):
                counts = {"asked": rows, "first": rows & (first == number), "only": rows & (is_asked.sum(axis=0) == 1)}
                self.questions[name].update({kind: int(it.sum()) for kind, it in counts.items()})
                # Someone with no other question is settled, whatever the answer.
                self.settled[name] += float(np.maximum(decided.questions[name].settles, counts["only"]).sum())
        for name, found in decided.bounds.items():
            rows = (decisions == INVITE) & ~np.isnan(found.low)
            for place, it in enumerate((rows.sum(), found.low[rows].sum(), found.high[rows].sum())):
                self.expected[name][place] += float(it)

    @property
    def shown_groups(self) -> dict[str, dict[str, Counter[str]]]:
        """`groups` as a page or a terminal may show them. Only the final counts can tell which are small."""
        return {name: with_small_groups_pooled(levels) for name, levels in self.groups.items()}

    def _add_groups(self, prepared: Prepared, decisions: np.ndarray) -> None:
        for name, bands in self.bands.items():
            cells = len(DECISIONS) * bands.of(as_observed(prepared.people, name, float)) + decisions
            counts = np.bincount(cells, minlength=len(bands.labels) * len(DECISIONS)).reshape(-1, len(DECISIONS))
            for label, row in zip(bands.labels, counts.tolist(), strict=True):
                self.groups.setdefault(name, _counters())[label].update(dict(zip(DECISIONS, row, strict=True)))
        for name in self.columns:
            words, levels = (
                _words(self.tally.planned.plan, prepared.frame, name),
                self.groups.setdefault(name, _counters()),
            )
            for word, decision, count in (
                pl.DataFrame({"word": words, "decision": decisions}).group_by(pl.all()).len().sort(pl.all()).rows()
            ):
                # The first rows showed few values. Should there be many after all, they may be names.
                levels[word if word in levels or len(levels) <= MOST_LEVELS else OTHER_VALUES][DECISIONS[decision]] += (
                    count
                )


def _counted(decisions: np.ndarray) -> dict[str, int]:
    return dict(zip(DECISIONS, np.bincount(decisions, minlength=len(DECISIONS)).tolist(), strict=True))


def _words(plan: Plan, frame: pl.DataFrame, column: str) -> pl.Series:
    return as_words(frame[column], plan.mapping.styles.get(column, PLAIN)).fill_null(UNKNOWN)


def start_summary(table: Table, planned: Planned, by: Iterable[str], spelling: str | None) -> Summary:
    """The usual variables that the file has, and those of `by`. Any quarters are those of the first rows."""
    plan, names = planned.plan, ColumnNames(table, spelling)
    variables = [it for names_of_one in _USUAL for it in [it for it in names_of_one if it in plan.available][:1]]
    columns = []
    for name in (it for it in by if plain_name(it) not in ("deprivation",) or names.find(it)):
        if plain_name(name) in plan.available:
            variables.append(plain_name(name))
        elif plain_name(name) == "id" or (names.require(name, plan.available),) == plan.mapping.id_columns:
            raise UsageError(f"{name} is the id, and a summary names nobody. Name a column that people share.")
        else:
            columns.append(names.require(name))
    sample = table.sample(list(dict.fromkeys(plan.columns + columns)))
    for column in columns:
        refuse_many(column, _words(plan, sample, column).n_unique())
    people = plan.prepare(sample).people
    # The quarters of a date would be labelled with someone's own.
    dates = {name for name, variable in VARIABLES.items() if variable.kind == "date"}
    bands = {name: bands_for(name, people[name], cut=name not in dates) for name in variables}
    return Summary(Tally(planned), bands, list(dict.fromkeys(columns)))
