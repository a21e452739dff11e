"""Which model ranks people best, and whose risks are the right size: in everyone, and within the models' ranges."""

from dataclasses import dataclass

from lungrisk.people.vocabulary import outcome_name
from lungrisk.report import formats
from lungrisk.report.phrases import MOST_NAMED, TOO_FEW_EVENTS, ModelNames, each_model, named_or_counted, paragraph
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.findings import Analysis
from lungrisk.wording import counted, listed, people_count, years


@dataclass(frozen=True)
class RankingVerdict:
    headline: str
    text: str
    # Whether the people within the models' ranges tell another story, or too little of one.
    is_in_doubt: bool = False


@dataclass(frozen=True)
class _Ranking:
    """The models on one set of people."""

    # By result column, from the highest down.
    aucs: dict[str | None, Result]
    # Each pair in which the first is clearly ahead of the second.
    leads: set[tuple[str | None, str | None]]

    @classmethod
    def of(cls, lines: list[ResultRow]) -> "_Ranking":
        ranked = sorted((line for line in lines if line.has("auc")), key=lambda line: -line["auc"].estimate)
        leads = {(line.model, line.versus) for line in lines if line["auc_difference"].low > 0}
        return cls({line.model: line["auc"] for line in ranked}, leads)

    @property
    def first(self) -> str | None:
        return next(iter(self.aucs))

    @property
    def has_enough_cases(self) -> bool:
        return bool(self.aucs) and self.aucs[self.first].has_events(TOO_FEW_EVENTS)

    @property
    def beats_chance(self) -> bool:
        return any(auc.low > 0.5 for auc in self.aucs.values())

    def behind(self, model: str | None) -> list[str | None]:
        return [other for other in self.aucs if (model, other) in self.leads]

    @property
    def winners(self) -> list[str | None]:
        """The first, and those not clearly behind it; none if they are a crowd. A lone model must beat chance."""
        if not (self.has_enough_cases and self.beats_chance):
            return []
        behind = self.behind(self.first)
        leaders = [model for model in self.aucs if model not in behind]
        is_a_crowd = len(leaders) - 1 > max(len(behind), 2)
        return [] if is_a_crowd or (len(self.aucs) > 1 and not behind) else leaders

    def is_borne_out_by(self, other: "_Ranking") -> bool:
        if not self.winners:
            return not other.winners
        keeps_its_lead = set(self.behind(self.first)) <= set(other.behind(self.first))
        is_overtaken = any(loser == self.first for _, loser in other.leads)
        return other.has_enough_cases and other.beats_chance and keeps_its_lead and not is_overtaken


def has_people_outside_ranges(analysis: Analysis) -> bool:
    return any(row["people_outside"].estimate != 0 for row in analysis.rows("outside_ranges"))


def ranking_verdict(analysis: Analysis, names: ModelNames) -> RankingVerdict:
    """A verdict stands only if it also holds within the models' ranges."""
    overall = _Ranking.of([*analysis.rows("ranking"), *analysis.rows("auc_differences")])
    if not overall.aucs:
        return RankingVerdict(
            "The ranking is withheld", "With so few values of risk, an AUC would reveal a small count."
        )
    headline, text = _in_everyone(overall, names)
    backwards = [names[model] for model, auc in overall.aucs.items() if auc.high < 0.5]
    if backwards and overall.has_enough_cases:
        text += f" Worse than chance, so perhaps reversed: {listed(backwards)}."
    if not (has_people_outside_ranges(analysis) and overall.has_enough_cases):
        return RankingVerdict(headline, text)

    inside, name, is_alone = (
        _Ranking.of([*analysis.rows("ranges_ranking"), *analysis.rows("ranges_auc_differences")]),
        names[overall.first],
        len(overall.aucs) == 1,
    )
    ranges = "its range" if is_alone else "the models' ranges"
    if overall.is_borne_out_by(inside):
        return RankingVerdict(headline, f"{text} That also holds within {ranges}." if overall.winners else text)
    if not inside.has_enough_cases:
        question = f"judge how well {name} ranks people" if is_alone else "say which model is best"
        headline = f"Too few cases within {ranges} to {question}"
        return RankingVerdict(
            headline, f"{text} But that rests on people outside {ranges}, with too few cases within.", True
        )
    text += f" But within {ranges}{_shown_size(analysis)}, {_within_ranges(analysis, overall, inside, names)}"
    return RankingVerdict(_both_sides(overall, inside, names, ranges), text, is_in_doubt=True)


def _both_sides(overall: _Ranking, inside: _Ranking, names: ModelNames, ranges: str) -> str:
    """The headline where the two disagree."""
    winners = [names[model] for model in overall.winners or inside.winners]
    claim = f"{_few_named(winners)} {'leads' if len(winners) == 1 else 'lead'}"
    if len(overall.aucs) == 1:
        claim = f"{winners[0]} beats chance"
    if not overall.winners:
        return f"{claim} within {ranges}, but not clearly overall"
    if len(winners) == 1 and len(inside.winners) == 1 and (inside.first, overall.first) in inside.leads:
        return f"No model is best throughout: {claim} overall, and {names[inside.first]} within {ranges}"
    return f"{claim} overall, but not clearly within {ranges}"


def _few_named(names: list[str]) -> str:
    return listed(names) if len(names) < MOST_NAMED else f"{names[0]} and {len(names) - 1} other models"


def _in_everyone(ranking: _Ranking, names: ModelNames) -> tuple[str, str]:
    """The headline, and the paragraph behind it."""
    name, aucs = names[ranking.first], list(ranking.aucs.values())
    meaning = f"it gives a case a higher risk than a non-case {formats.whole(100 * aucs[0].estimate)} times in 100"
    figure = f"an AUC of {formats.with_limits(aucs[0], formats.three)}"
    if len(aucs) == 1:
        headline = f"{name} ranks people better than chance"
        if not ranking.has_enough_cases:
            headline = f"Too few events to judge how well {name} ranks people"
        elif not ranking.beats_chance:
            headline = f"This cohort cannot show that {headline}"
        return headline, f"{name} has {figure}: {meaning}."
    lowest, highest = formats.three(aucs[-1].estimate), formats.three(aucs[0].estimate)
    spread = f"Every AUC is {highest}" if lowest == highest else f"AUCs run from {lowest} to {highest}"
    spread += ", where 0.5 is chance and 1 is perfect."
    if not ranking.has_enough_cases:
        return "Too few events to say which model is best", f"{spread} Their order could be chance."
    if not ranking.beats_chance:
        return "No model clearly ranks people better than chance", spread
    behind = ranking.behind(ranking.first)
    if not behind:
        return "No model clearly ranks people best", f"{spread} The lead of {name} could be chance."
    text = f"{name} comes first, with {figure}: {meaning}. "
    text += f"It is clearly ahead of {named_or_counted([names[model] for model in behind])}."
    level = [names[model] for model in ranking.aucs if model != ranking.first and model not in behind]
    if not level:
        return f"{name} ranks people best", text
    leaders = _few_named([name, *level])
    headline = f"{leaders} rank people best" if ranking.winners else "No model clearly ranks people best"
    return headline, f"{text} Its lead over {named_or_counted(level)} could be chance."


def _shown_size(analysis: Analysis) -> str:
    auc = analysis.row("ranges_ranking")["auc"]
    return f" ({people_count(auc.n)}, with {counted(auc.events, 'case')})" if auc.n and auc.events else ""


def _within_ranges(analysis: Analysis, overall: _Ranking, inside: _Ranking, names: ModelNames) -> str:
    """What is different there; and the AUCs, unless they are withheld."""
    leader = overall.first
    ahead = [names[model] for model in inside.aucs if (model, leader) in inside.leads]
    level = [names[model] for model in overall.behind(leader) if model not in inside.behind(leader)]
    if not inside.beats_chance:
        finding = "the ranking could be chance."
    elif ahead:
        finding = f"{names[leader]} is clearly behind {named_or_counted(ahead)}."
    elif overall.winners:
        finding = f"the lead of {names[leader]} over {named_or_counted(level)} is no longer clear."
    else:
        beaten = named_or_counted([names[model] for model in inside.behind(inside.first)]) or "chance"
        finding = f"{names[inside.first]} is clearly ahead of {beaten}."
    worth_naming = inside.aucs if len(inside.aucs) <= MOST_NAMED else (leader, inside.first)
    figures = [
        f"{formats.three(line['auc'].estimate)} for {names[line.model]}"
        for line in analysis.rows("ranges_ranking")
        if line.model in worth_naming and line.has("auc")
    ]
    return f"{finding} There the AUC is {listed(figures)}." if figures else finding


def _direction(ratio: Result) -> int | None:
    """Of E/O: 1 if clearly above 1, -1 if clearly below, 0 if neither, and None on too few events."""
    return (ratio.low > 1) - (ratio.high < 1) if ratio.has_events(TOO_FEW_EVENTS) and not ratio.is_withheld else None


def calibrated_otherwise_within_ranges(analysis: Analysis) -> list[ResultRow]:
    """The lines of the models whose verdict on E/O is another there, and not just for want of people."""
    lines = []
    for model in analysis.models:
        overall = analysis.row("calibration", model=model.column)
        inside = analysis.row("ranges_calibration", model=model.column, horizon=overall.horizon)
        has_moved = not inside["eo"].low <= overall["eo"].estimate <= inside["eo"].high
        if has_moved and _direction(inside["eo"]) not in (None, _direction(overall["eo"])):
            lines.append(inside)
    return lines


def slope_within_ranges(analysis: Analysis, overall: ResultRow) -> Result:
    return analysis.row("ranges_calibration", model=overall.model, horizon=overall.horizon)["slope"]


def slopes_not_borne_out(analysis: Analysis) -> list[ResultRow]:
    """The lines of calibration whose slope lies outside the interval of that within the models' ranges."""
    pairs = ((line, slope_within_ranges(analysis, line)) for line in analysis.rows("calibration"))
    return [
        line for line, inside in pairs if line["slope"].estimate < inside.low or line["slope"].estimate > inside.high
    ]


def calibration_verdict(analysis: Analysis, names: ModelNames, design: StudyDesign) -> str:
    by_direction: dict[int | None, list[tuple[float, str]]] = {1: [], -1: [], 0: [], None: []}
    for model in analysis.models:
        # A model's first line is at its own horizon.
        for judged in analysis.rows("calibration", model=model.column)[:1]:
            name = names[judged.model]
            if judged.details["off_target"]:
                name += f" (off target, at {years(judged.horizon or 0)})"
            by_direction[_direction(judged["eo"])].append((100 * abs(judged["eo"].estimate - 1), name))
    if not any(by_direction.values()):
        outcome = outcome_name(str(analysis.outcome))
        text = f"Not judged: no model here gives the risk of {outcome} at a horizon that this cohort can show."
        could_be = not design.off_target and any(model.is_risk for model in analysis.models)
        return f"{text} The option --off-target judges risks regardless." if could_be else text

    sentences = [
        each_model("predict", by_direction[1], "%", "too many cases"),
        each_model("predict", by_direction[-1], "%", "too few cases"),
    ]
    if near := [name for _, name in by_direction[0]]:
        sentences.append(f"For {named_or_counted(near)}, the gap between predicted and observed could be chance.")
    if unsure := [name for _, name in by_direction[None]]:
        sentences.append(f"There are too few events to judge {named_or_counted(unsure)}.")
    if otherwise := calibrated_otherwise_within_ranges(analysis):
        if len(otherwise) > MOST_NAMED:
            sentences.append(f"Within the models' ranges that changes for {len(otherwise)} models.")
        else:
            ratios = listed(f"{formats.two(line['eo'].estimate)} for {names[line.model]}" for line in otherwise)
            sentences.append(f"Within the models' ranges that changes: predicted / observed is {ratios}.")
    return paragraph(*sentences)
