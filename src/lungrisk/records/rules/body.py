"""BMI, height and weight."""

import numpy as np

from lungrisk.arrays import without_float_noise
from lungrisk.people.checks import BMI_SLACK_FACTOR
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.history import History
from lungrisk.records.rules.notes import RuleNote, Unused


def write_body(charts: Charts) -> None:
    """A recorded BMI comes before one from the latest weight and height."""
    bmis = _latest_as_an_adult(charts, "bmi")
    heights = _latest_as_an_adult(charts, "height")
    weights = _latest_as_an_adult(charts, "weight")
    recorded = bmis.mean()
    height = heights.mean()
    weight = weights.mean()
    calculated = without_float_noise(weight / (height / 100) ** 2)

    is_far_from_recorded = np.maximum(recorded / calculated, calculated / recorded) > BMI_SLACK_FACTOR - 1e-9
    disagree = is_far_from_recorded | VARIABLES["bmi"].disallows(calculated)
    charts.note(RuleNote.BODY_DISAGREES, disagree)
    charts.values["bmi"] = np.where(bmis.exists, recorded, only(~disagree, calculated))
    charts.values["height"] = only(~disagree, height)
    charts.values["weight"] = only(~disagree, weight)

    if charts.with_evidence:
        charts.cite("bmi", Role.DECIDES, bmis)
        for name, facts in (("height", heights), ("weight", weights)):
            charts.cite(name, Role.DECIDES, facts.of(~disagree))
            charts.cite("bmi", Role.DECIDES, facts.of(~bmis.exists & ~disagree & ~np.isnan(calculated)))
            charts.cite("bmi", Role.CONFLICTS, facts.of(disagree))


def _latest_as_an_adult(charts: Charts, name: str) -> History:
    facts = charts.measurements(name)
    facts = charts.skip(name, facts, facts.day < charts.lives.eighteenth_birthday[facts.person], Unused.CHILDHOOD)
    is_possible = (facts.number >= VARIABLES[name].low) & (facts.number <= VARIABLES[name].high)
    return charts.skip(name, facts, ~is_possible, Unused.IMPOSSIBLE).latest()
