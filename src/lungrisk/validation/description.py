"""The cohort table. It holds counts and quartiles, and nothing of a group so small that they show a person."""

import math
from collections.abc import Mapping

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.sample import Sample
from lungrisk.people.bands import UNKNOWN
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import FORMER, NEVER, VARIABLES, code
from lungrisk.stats.survey import quantiles
from lungrisk.validation.comparison import Comparison, withheld
from lungrisk.validation.findings import Line, Results

FEWEST_DESCRIBED = 10
DESCRIBED = {
    "age": "Age, years",
    "sex": "Sex",
    "smoking_status": "Smoking",
    "cigarettes_per_day": "Cigarettes a day, ever-smokers",
    "smoking_years": "Years smoked, ever-smokers",
    "pack_years": "Pack-years, ever-smokers",
    "quit_years": "Years since quitting, former smokers",
    "bmi": "BMI, kg/m²",
    "race": "Race",
    "ethnicity": "Ethnicity",
    "education": "Education",
    "townsend": "Townsend score",
    "imd_decile": "Deprivation decile",
    "copd": "COPD, emphysema or bronchitis",
    "pneumonia": "Pneumonia",
    "asbestos": "Asbestos exposure",
    "personal_cancer": "Earlier cancer",
    "family_lung_cancer": "Family history of lung cancer",
}
_MEDIANS = ("age", "cigarettes_per_day", "smoking_years", "pack_years", "quit_years", "bmi")
_SHARES = {
    "female": ("sex", code("sex", "female")),
    "former": ("smoking_status", FORMER),
    "never": ("smoking_status", NEVER),
    "copd": ("copd", 1),
    "family_lung_cancer": ("family_lung_cancer", 1),
}


def _values(sample: Sample, name: str) -> tuple[Floats, Bools]:
    """The variable, and of whom it is asked."""
    status = sample.smoking_status
    if "smokers" not in DESCRIBED[name] or np.isnan(status).all():
        return sample.trait(name), sample.everyone
    return sample.trait(name), status == FORMER if name == "quit_years" else status > NEVER


def _enough(c: Comparison, rows: Bools) -> bool:
    return int(np.count_nonzero(rows)) >= max(FEWEST_DESCRIBED, c.ledger.least)


def _quantiles(sample: Sample, values: Floats, shares: list[float]) -> list[stats.Estimate]:
    # Values are held to seven digits.
    return [stats.Estimate(float(f"{it:.6g}")) for it in quantiles(values, shares, sample.survey)]


def profile(c: Comparison) -> Results:
    """A few medians and shares of these people."""
    results = {}
    for name in (it for it in _MEDIANS if it in c.sample.cohort.traits):
        values, asked = _values(c.sample, name)
        if _enough(c, known := asked & ~np.isnan(values)):
            (results[f"median_{name}"],) = _quantiles(c.sample.take(known), values[known], [0.5])
    for label, (name, level) in _SHARES.items():
        values = c.sample.trait(name)
        if _enough(c, known := ~np.isnan(values)):
            share = stats.share_selected(values[known] == level, c.sample.take(known).survey)
            results |= c.shown({f"share_{label}": share}, [known, values == level, known & (values != level)])
    return results


def describe(c: Comparison, groups: Mapping[str, Bools]) -> list[Line]:
    """Of the people as they were recorded. `cases` are tested against `others`."""
    lines, recorded = [], c.sample.as_recorded
    for name in (it for it in DESCRIBED if it in recorded.cohort.traits):
        values, asked = _values(recorded, name)
        lines += summarise(c, VARIABLES[name], values, {group: rows & asked for group, rows in groups.items()})
    return lines


def summarise(c: Comparison, variable: Variable, values: Floats, groups: Mapping[str, Bools]) -> list[Line]:
    """With a survey the counts are of people, and the rest is weighted."""
    lines, levels = [], _levels(variable, values) | {UNKNOWN: np.isnan(values)}
    described = {group: rows for group, rows in groups.items() if _enough(c, rows & ~levels[UNKNOWN])}
    # Cases and the others add up to those studied, so they are shown or hidden together.
    if not described.keys() >= {"cases", "others"}:
        described = {group: rows for group, rows in described.items() if group not in ("cases", "others")}
    split = [rows for group, rows in groups.items() if group in ("cases", "others")]
    for group, rows in described.items():
        allowed = c.ledger.allowed_levels(c.sample, split if group in ("cases", "others") else [rows], levels)
        for level, results in _of_one_group(c.sample, values, rows, levels).items():
            # A share or an exact mean gives its denominator away, and with that the people who have no value.
            hidden = ["people", "share"] * (level not in allowed) + ["share", "mean", "sd"] * (UNKNOWN not in allowed)
            results |= withheld({key: results[key] for key in hidden if key in results})
            lines.append(
                Line(details={"variable": variable.name, "level": level or None, "group": group}, results=results)
            )
    if c.sample.survey is None and not c.ledger.is_on and "cases" in described:
        test = _test(values, levels, described["cases"], described["others"])
        lines.append(
            Line(details={"variable": variable.name, "level": None, "group": "cases against others"}, results=test)
        )
    # A level that nobody has would be a row of zeros.
    held = {it.details["level"] for it in lines if it["people"].estimate != 0} | {"yes"}
    return [it for it in lines if it.details["level"] in held]


def _levels(variable: Variable, values: Floats) -> dict[str, Bools]:
    """A measurement has one, without a name."""
    if variable.kind == "flag":
        return {"yes": values == 1, "no": values == 0}
    words = variable.levels or variable.spellings
    return {word: values == variable.read(word) for word in words} or {"": ~np.isnan(values)}


def _of_one_group(sample: Sample, values: Floats, rows: Bools, levels: Mapping[str, Bools]) -> dict[str, Results]:
    survey, known = sample.survey, rows & ~levels[UNKNOWN]

    def weight(among: Bools) -> float:
        return float(np.count_nonzero(among) if survey is None else survey.weights @ among)

    found = {}
    for level, among in levels.items():
        results = found[level] = {"people": stats.Estimate(float(np.count_nonzero(among & rows)))}
        if level:
            of = rows if level == UNKNOWN else known
            results["share"] = stats.Estimate(weight(among & rows) / weight(of))
            continue
        measured = values.take(places := np.flatnonzero(known))
        weights, size = None if survey is None else survey.weights[places], places.size
        quartiles = _quantiles(sample if survey is None else sample.take(known), measured, [0.25, 0.5, 0.75])
        mean = float(np.average(measured, weights=weights))
        spread = math.sqrt(np.average((measured - mean) ** 2, weights=weights) * size / (size - 1))
        results |= dict(zip(("q1", "median", "q3"), quartiles, strict=True))
        results |= {"mean": stats.Estimate(mean), "sd": stats.Estimate(spread)}
    found.pop("no", None)
    return found


def _test(values: Floats, levels: Mapping[str, Bools], cases: Bools, others: Bools) -> Results:
    if "" in levels:
        test = stats.mann_whitney(values[cases & levels[""]], values[others & levels[""]])
    else:
        counts = np.array(
            [
                [np.count_nonzero(it & rows) for rows in (cases, others)]
                for level, it in levels.items()
                if level != UNKNOWN
            ]
        )
        test = stats.compare_counts(counts[counts.any(axis=1)])
    return {"p": stats.Estimate(test.p)}
