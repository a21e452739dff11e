"""The ethnic group."""

import numpy as np

from lungrisk.people.vocabulary import VARIABLES
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.notes import RuleNote


def write_ethnicity(charts: Charts) -> None:
    """The commonest group; of several, the latest; and if that is still a tie, none."""
    name = "ethnicity"
    levels = VARIABLES[name].levels
    facts = charts.past[name]
    facts = charts.dated(name, facts.where(facts.means(*levels)))
    group = np.select([facts.means(level) for level in levels], list(range(len(levels))))

    person_and_group = facts.person * len(levels) + group
    times_recorded = np.bincount(person_and_group)[person_and_group].astype(float)
    is_commonest = times_recorded == facts.greatest(times_recorded)[facts.person]
    is_latest = is_commonest & (facts.day == facts.greatest(only(is_commonest, facts.day))[facts.person])
    first_group = facts.least(only(is_latest, group))
    is_tied = first_group < facts.greatest(only(is_latest, group))

    charts.values[name] = only(~is_tied, first_group)
    charts.note(RuleNote.ETHNICITY_TIED, is_tied)
    if charts.with_evidence:
        agrees = group == charts.values[name][facts.person]
        charts.cite(name, Role.DECIDES, facts.where(agrees))
        charts.cite(name, Role.CONFLICTS, facts.where(~agrees))
