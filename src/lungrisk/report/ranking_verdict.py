"""Which model ranks people best: in everyone, and within the models' ranges."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from lungrisk.report import formats
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.phrases import MOST_NAMED, TOO_FEW_EVENTS, ModelNames, named_or_counted
from lungrisk.results.metrics import AUC, AUC_DIFFERENCE, PEOPLE_OUTSIDE
from lungrisk.results.table import ResultRow
from lungrisk.validation.analyses import model_ranges
from lungrisk.validation.analyses.discrimination import AUC_DIFFERENCES, RANKING
from lungrisk.validation.findings import Analysis
from lungrisk.wording import counted, listed, people_count


@dataclass(frozen=True)
class RankingVerdict:
    headline: str
    text: str
    # Whether the people within the models' ranges tell another story, or too little of one.
    is_in_doubt: bool = False


@dataclass(frozen=True)
class _Ranking:
    """The models on one set of people."""

    # By result column, from the highest AUC down.
    rows: dict[str | None, ResultRow]
    # Each pair in which the first is clearly ahead of the second.
    leads: set[tuple[str | None, str | None]]

    @classmethod
    def among(cls, models: Collection[str | None], aucs: list[ResultRow], differences: list[ResultRow]) -> "_Ranking":
        shown = [row for row in aucs if row.model in models and row.has(AUC)]
        ranked = sorted(shown, key=lambda row: -row[AUC].estimate)
        leads = {(row.model, row.versus) for row in differences if row[AUC_DIFFERENCE].low > 0}
        return cls({row.model: row for row in ranked}, leads)

    @property
    def first(self) -> str | None:
        return next(iter(self.rows))

    @property
    def has_enough_cases(self) -> bool:
        return bool(self.rows) and self.rows[self.first][AUC].has_events(TOO_FEW_EVENTS)

    @property
    def beats_chance(self) -> bool:
        return any(row[AUC].low > 0.5 for row in self.rows.values())

    def behind(self, model: str | None) -> list[str | None]:
        return [other for other in self.rows if (model, other) in self.leads]

    @property
    def winners(self) -> list[str | None]:
        """The first, and those not clearly behind it; none if they are too many. A lone model must beat chance."""
        if not (self.has_enough_cases and self.beats_chance):
            return []
        behind = self.behind(self.first)
        leaders = [model for model in self.rows if model not in behind]
        are_too_many = len(leaders) - 1 > max(len(behind), 2)
        return [] if are_too_many or (len(self.rows) > 1 and not behind) else leaders

    def is_borne_out_by(self, other: "_Ranking") -> bool:
        if not self.winners:
            return not other.winners
        keeps_its_lead = set(self.behind(self.first)) <= set(other.behind(self.first))
        is_overtaken = any((model, self.first) in other.leads for model in other.rows)
        return other.has_enough_cases and other.beats_chance and keeps_its_lead and not is_overtaken


def has_people_outside_ranges(analysis: Analysis) -> bool:
    return any(row[PEOPLE_OUTSIDE].estimate != 0 for row in analysis.rows(model_ranges.OUTSIDE_RANGES))


def size_within_ranges(analysis: Analysis) -> str:
    """Empty if it is withheld, or there are no results there."""
    auc = analysis.row(model_ranges.RANKING)[AUC]
    return f"{people_count(auc.n)}, with {counted(auc.events, 'case')}" if auc.n and auc.events else ""


def ranking_verdict(analysis: Analysis, names: ModelNames, formatter: ResultFormatter) -> RankingVerdict:
    """A verdict stands only if it also holds within the models' ranges."""
    overall = _Ranking.among(names, analysis.rows(RANKING), analysis.rows(AUC_DIFFERENCES))
    if not overall.rows:
        return RankingVerdict(
            "The ranking is withheld", "With so few values of risk, an AUC would reveal a small count."
        )
    headline, text = _in_everyone(overall, names, formatter)
    backwards = [names[model] for model, row in overall.rows.items() if row[AUC].high < 0.5]
    if backwards and overall.has_enough_cases:
        text += f" Worse than chance, so perhaps reversed: {listed(backwards)}."
    verdict = RankingVerdict(headline, text)
    if has_people_outside_ranges(analysis) and overall.has_enough_cases:
        verdict = _checked_within_ranges(verdict, analysis, overall, names, formatter)
    if withheld := [names[row.model] for row in analysis.rows(RANKING) if row[AUC].is_withheld]:
        models = named_or_counted(withheld)
        headline = f"{verdict.headline} (the AUC of {models} is withheld)"
        return replace(
            verdict, headline=headline, text=f"{verdict.text} That leaves out {models}, whose AUC is withheld."
        )
    return verdict


def _checked_within_ranges(
    verdict: RankingVerdict, analysis: Analysis, overall: _Ranking, names: ModelNames, formatter: ResultFormatter
) -> RankingVerdict:
    rows = [row for row in analysis.rows(model_ranges.RANKING) if row.model in overall.rows]
    inside = _Ranking.among(overall.rows, rows, analysis.rows(model_ranges.AUC_DIFFERENCES))
    is_alone = len(overall.rows) == 1
    ranges = "its range" if is_alone else "the models' ranges"
    if any(row[AUC].is_withheld for row in rows):
        text = f"{verdict.text} That cannot be checked within {ranges}, where results are withheld."
        if not overall.winners:
            return replace(verdict, text=text)
        headline = f"{_claim(overall, inside, names)} overall; results within {ranges} are withheld"
        return RankingVerdict(headline, text, is_in_doubt=True)
    if overall.is_borne_out_by(inside):
        return replace(verdict, text=f"{verdict.text} That also holds within {ranges}.") if overall.winners else verdict
    if not inside.has_enough_cases:
        question = f"judge how well {names[overall.first]} ranks people" if is_alone else "say which model is best"
        text = f"{verdict.text} But that rests on people outside {ranges}, with too few cases within."
        return RankingVerdict(f"Too few cases within {ranges} to {question}", text, is_in_doubt=True)
    text = f"{verdict.text} But within {ranges} ({size_within_ranges(analysis)}), {_difference(overall, inside, names)}"
    worth_naming = inside.rows if len(inside.rows) <= MOST_NAMED else (overall.first, inside.first)
    aucs = [f"{formatter.number(row, AUC)} for {names[row.model]}" for row in rows if row.model in worth_naming]
    text += f" There the AUC is {listed(aucs)}."
    return RankingVerdict(_both_sides(overall, inside, names, ranges), text, is_in_doubt=True)


def _claim(overall: _Ranking, inside: _Ranking, names: ModelNames) -> str:
    winners = [names[model] for model in overall.winners or inside.winners]
    if len(overall.rows) == 1:
        return f"{winners[0]} beats chance"
    return f"{_few_named(winners)} {'leads' if len(winners) == 1 else 'lead'}"


def _both_sides(overall: _Ranking, inside: _Ranking, names: ModelNames, ranges: str) -> str:
    """The headline where the two disagree."""
    claim = _claim(overall, inside, names)
    if not overall.winners:
        return f"{claim} within {ranges}, but no model clearly does overall"
    if len(overall.winners) == len(inside.winners) == 1 and (inside.first, overall.first) in inside.leads:
        return f"No model is best throughout: {claim} overall, and {names[inside.first]} within {ranges}"
    return f"{claim} overall, but not clearly within {ranges}"


def _few_named(names: list[str]) -> str:
    return listed(names) if len(names) < MOST_NAMED else f"{names[0]} and {len(names) - 1} other models"


def _in_everyone(ranking: _Ranking, names: ModelNames, formatter: ResultFormatter) -> tuple[str, str]:
    """The headline, and the paragraph behind it."""
    name, rows = names[ranking.first], list(ranking.rows.values())
    times = formats.whole(100 * rows[0][AUC].estimate)
    meaning = f"it gives a case a higher risk than a non-case {times} times in 100"
    figure = f"an AUC of {formatter.with_limits(rows[0], AUC)}"
    if len(rows) == 1:
        headline = f"{name} ranks people better than chance"
        if not ranking.has_enough_cases:
            headline = f"Too few events to judge how well {name} ranks people"
        elif not ranking.beats_chance:
            headline = f"This cohort cannot show that {headline}"
        return headline, f"{name} has {figure}: {meaning}."
    lowest, highest = formatter.number(rows[-1], AUC), formatter.number(rows[0], AUC)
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
    not_behind = [names[model] for model in ranking.rows if model != ranking.first and model not in behind]
    if not not_behind:
        return f"{name} ranks people best", text
    leaders = _few_named([name, *not_behind])
    headline = f"{leaders} rank people best" if ranking.winners else "No model clearly ranks people best"
    return headline, f"{text} Its lead over {named_or_counted(not_behind)} could be chance."


def _difference(overall: _Ranking, inside: _Ranking, names: ModelNames) -> str:
    """What is different within the ranges."""
    leader = overall.first
    ahead = [names[model] for model in inside.rows if (model, leader) in inside.leads]
    not_behind = [names[model] for model in overall.behind(leader) if model not in inside.behind(leader)]
    if not inside.beats_chance:
        return "the ranking could be chance."
    if ahead:
        return f"{names[leader]} is clearly behind {named_or_counted(ahead)}."
    if overall.winners:
        return f"the lead of {names[leader]} over {named_or_counted(not_behind)} is no longer clear."
    beaten = named_or_counted([names[model] for model in inside.behind(inside.first)]) or "chance"
    return f"{names[inside.first]} is clearly ahead of {beaten}."
