"""Which variables the code lists can find in the systems that the events use."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from lungrisk.records.code_rows import DISEASES, LOOKUPS, MEASUREMENTS
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import STATED
from lungrisk.records.systems import system_named
from lungrisk.wording import counted, first_few, listed

# What a system has no codes for at all, so that no list could add any.
_NOT_IN_ICD = (*MEASUREMENTS, "ethnicity", "chest_ct")
_BEYOND = {
    "loinc": (*DISEASES, "palliative", "ethnicity"),
    "cpt": (*DISEASES, *MEASUREMENTS, "smoking_status", "ethnicity"),
    "icd10": _NOT_IN_ICD,
    "icd9cm": _NOT_IN_ICD,
    "social_history": (*DISEASES, *MEASUREMENTS, "palliative", "chest_ct", "ethnicity"),
}
_MOST_NAMES = 5


@dataclass(frozen=True)
class Coverage:
    coded_variables: frozenset[str]
    lacking_systems: dict[str, tuple[str, ...]]
    warnings: list[str]


def coverage_of(events: Mapping[frozenset[str], int], declared: Collection[str], code_lists: CodeLists) -> Coverage:
    """`events` counts them by the systems in which each is coded. The `declared` systems count even with none."""
    used = {*map(system_named, declared)}.union(*events)
    variables_in = {system: _variables_in(system, code_lists) for system in used & code_lists.variables_in.keys()}
    coded = frozenset().union(*variables_in.values())
    lacking: dict[str, set[str]] = {}
    unlisted: Counter[str] = Counter()
    for systems, count in events.items():
        known = systems & variables_in.keys()
        if systems and not known and STATED not in systems:
            unlisted[min(systems) or "(empty)"] += count
        # An event that is coded in several systems needs a listed code in only one.
        for variable in coded.difference(*(variables_in[system] for system in known)):
            lacking.setdefault(variable, set()).update(name for name in known if variable not in _BEYOND.get(name, ()))
    return Coverage(
        coded_variables=coded,
        lacking_systems={variable: tuple(sorted(systems)) for variable, systems in sorted(lacking.items()) if systems},
        warnings=[*_of_unlisted_systems(unlisted, code_lists), *_of_idle_lists(used, code_lists)],
    )


def _variables_in(system: str, code_lists: CodeLists) -> set[str]:
    variables = code_lists.variables_in[system]
    if {"context", "prior_lung_cancer"} <= variables:
        variables = {*variables, "family_lung_cancer"}
    variables = {"cigarettes_per_day" if variable == "packs_per_day" else variable for variable in variables}
    return variables - {"context", *LOOKUPS}


def _of_unlisted_systems(events: Counter[str], code_lists: CodeLists) -> list[str]:
    if not events:
        return []
    systems = first_few([system for system, _ in events.most_common()], _MOST_NAMES)
    return [
        f"No code list has the system of {counted(events.total(), 'event')}: {systems}. The lists have "
        f"{listed(code_lists.variables_in)}. Use one of those names, or add codes with --codes."
    ]


def _of_idle_lists(used: set[str], code_lists: CodeLists) -> list[str]:
    """A list of answers is used without being any event's own system."""
    warnings = []
    for code_list in code_lists.lists:
        systems = {row.system for row in code_list.rows if row.variable in (*DISEASES, *MEASUREMENTS)}
        if code_list.path and systems and used.isdisjoint(systems):
            warnings.append(f"No event is in {listed(sorted(systems), 'or')}, the system of {code_list.name}.")
    return warnings
