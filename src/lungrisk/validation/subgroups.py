"""Equity: how the models do within subgroups, and among the people whom a rule leaves out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools
from lungrisk.cohorts.groups import levels_of, usual_groupings
from lungrisk.validation.benefit import benefit
from lungrisk.validation.calibration import Targets, calibration, levels
from lungrisk.validation.comparison import Comparison, withheld
from lungrisk.validation.description import FEWEST_DESCRIBED
from lungrisk.validation.findings import NOTHING, Line, Tables, together
from lungrisk.validation.ranking import aucs, ranking
from lungrisk.validation.selection import Matched, yields

_KEPT = ("ranking", "calibration", "calibration_groups", "decision_curves", "net_benefit")


def grouping_names(c: Comparison) -> Sequence[str]:
    return c.design.by or usual_groupings(c.sample)


def groups_by(c: Comparison, name: str) -> dict[str, Bools]:
    """Empty for a usual variable on which these people do not differ."""
    groups = levels_of(c.sample, name)
    return groups if len(groups) > 1 or c.design.by else {}


def subgroups(c: Comparison, targets: Targets, matches: Sequence[Matched]) -> list[Callable[[], Tables]]:
    """A task for each variable, and for each rule.

    Each model keeps one threshold throughout: that at which it screens as many of everyone as the first rule.
    """
    common, rules = [it for it in matches if it.thresholds][:1], [it.rule.id for it in matches if it.tables]

    def by_variable(name: str) -> Tables:
        groups = groups_by(c, name)
        return _within(c, groups, targets, rules, common, in_depth=bool(c.design.by)) if groups else {}

    def left_out_by(matched: Matched) -> Tables:
        groups = {f"{matched.rule.id}=no": c.sample.answer(matched.rule.id) == 0}
        return _within(c, groups, targets, [], [matched], in_depth=True)

    names = grouping_names(c)
    return [*(partial(by_variable, it) for it in names), *(partial(left_out_by, it) for it in matches if it.thresholds)]


def _within(
    c: Comparison,
    groups: Mapping[str, Bools],
    targets: Targets,
    rules: Sequence[str],
    matches: Sequence[Matched],
    *,
    in_depth: bool,
) -> Tables:
    # The label of a very small group could itself name someone.
    groups = {label: rows for label, rows in groups.items() if np.count_nonzero(rows) >= FEWEST_DESCRIBED}
    margins = (
        [it for horizon in (c.horizon, *targets.off_target) for it in c.at(horizon).margins] if c.ledger.is_on else []
    )
    allowed, parts, usable = c.ledger.allowed_levels(c.sample, margins, groups), [], {}
    for label, rows in groups.items():
        part = c.among(rows, label)
        risk = (
            part.outcome.observed_risk()
            if part.is_followed
            else replace(NOTHING, n=part.sample.size, events=int(part.margins[1].sum()))
        )
        sizes = {"observed_risk": risk}
        parts.append({"sizes": [part.line(None, sizes if label in allowed else withheld(sizes))]})
        if label in allowed and part.is_followed:
            usable[label] = rows, part
            if part.outcome.events and in_depth:
                parts.append(_in_depth(part, targets))
            elif part.outcome.events:
                parts.append({"ranking": aucs(part), "calibration": levels(part, targets)})
    screening = [line for rule in rules for line in _screening(c, usable, rule, {})]
    screening += [line for it in matches for line in _screening(c, usable, it.rule.id, it.thresholds)]
    return {f"subgroup_{name}": it for name, it in together(*parts, {"screening": screening}).items()}


def _in_depth(c: Comparison, targets: Targets) -> Tables:
    c = replace(c, design=replace(c.design, resamples=0))
    # The points of a subgroup's curve could be taken from those of everyone's.
    curves = {} if c.ledger.is_on else benefit(c, targets)
    return {
        name: lines for name, lines in together(ranking(c), calibration(c, targets), curves).items() if name in _KEPT
    }


def _screening(
    whole: Comparison, usable: Mapping[str, tuple[Bools, Comparison]], rule: str, thresholds: Mapping[str, float]
) -> list[Line]:
    """The rule; or, given thresholds, the models. Either is judged on those for whom the rule has an answer."""
    known = ~np.isnan(whole.sample.answer(rule))
    c, groups = whole.among(known), {label: rows for label, (rows, _) in usable.items()}
    groups = groups if c is whole else {label: rows[known] for label, rows in groups.items()}
    selections = {name: c.sample.risk(name) >= it for name, it in thresholds.items()} or {
        rule: c.sample.answer(rule) == 1
    }
    allowed = {name: c.ledger.allowed_levels(c.sample, c.cells(it), groups) for name, it in selections.items()}
    lines = []
    for label, rows in groups.items():
        part, places = usable[label][1] if c is whole else c.among(rows, label), np.flatnonzero(rows)
        for name, selected in selections.items() if part.is_followed else ():
            results = yields(stats.accuracy(selected.take(places), part.outcome))
            lines.append(
                part.line(name, results if label in allowed[name] else withheld(results), rule if thresholds else None)
            )
    return lines
