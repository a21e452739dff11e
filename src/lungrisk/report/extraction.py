"""What `extract` did, for a terminal and as a record. Neither names a person."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from lungrisk.files.targets import record_text
from lungrisk.people.dates import spell_date
from lungrisk.people.vocabulary import NOT_PREDICTORS, VARIABLES
from lungrisk.records.events import STATED, Coding
from lungrisk.records.extraction import Extraction
from lungrisk.records.facts import EXCLUDING_VARIABLES
from lungrisk.report import formats
from lungrisk.version import __version__
from lungrisk.wording import counted, first_few, listed, people_count

_UNMATCHED_SHOWN, _UNMATCHED_RECORDED = 8, 100
_TERMS_SHOWN = 20
# A longer one is free text, which could say anything of anyone.
_LONGEST_CODE = 24
# The terminal gives these, and the record every variable.
_MAIN_VARIABLES = (
    "age",
    "sex",
    "smoking_status",
    "cigarettes_per_day",
    "smoking_years",
    "quit_years",
    "pack_years",
    "bmi",
)


def _is_a_code(coding: Coding) -> bool:
    return all(len(part) <= _LONGEST_CODE and len(part.split()) <= 1 and part.isprintable() for part in coding[:2])


@dataclass(frozen=True)
class ExtractionSummary:
    """Print it."""

    extraction: Extraction

    @cached_property
    def warnings(self) -> list[str]:
        facts = self.extraction.facts
        warnings = list(self.extraction.warnings)
        if facts.events_read and not facts.matched:
            warnings.append("No code matched. Check the system of the codes, or add a list of your own with --codes.")
        if in_words := sum(events for coding, events in facts.unmatched.items() if not _is_a_code(coding)):
            warnings.append(
                f"Words stand in place of the code in {counted(in_words, 'event')}. Only a code alone can match."
            )
        by_systems: dict[tuple[str, ...], list[str]] = {}
        for variable, systems in facts.lacking_systems.items():
            if variable in EXCLUDING_VARIABLES or (variable in VARIABLES and VARIABLES[variable].kind == "flag"):
                by_systems.setdefault(systems, []).append(variable)
        for systems, variables in by_systems.items():
            names = first_few(sorted(variables, key=lambda name: name not in EXCLUDING_VARIABLES), 6)
            warnings.append(f"No {listed(systems, 'or')} codes are listed for {names}, so some may be missed.")
        if uncoded := [name for name in EXCLUDING_VARIABLES if name not in facts.coded_variables]:
            warnings.append(
                f"No code in these events' systems is listed for {listed(uncoded, 'or')}, so none can exclude."
            )
        return warnings

    @cached_property
    def known(self) -> dict[str, dict[str, int]]:
        """By variable: the people with a value, and those with only a range."""
        people, known = self.extraction.people, {}
        for name in people.columns:
            if name in VARIABLES and name not in NOT_PREDICTORS:
                ends = pl.selectors.by_name(f"{name}_low", f"{name}_high", require_all=False)
                has_range = pl.any_horizontal(pl.lit(False), ends.is_not_null())
                ranged = people.select((pl.col(name).is_null() & has_range).sum()).item()
                known[name] = {"value": people[name].count(), "only_a_range": ranged}
        return known

    @property
    def exclusions(self) -> dict[str, int]:
        counts = self.extraction.people["exclusion"].drop_nulls().cast(pl.String).value_counts()
        return dict(sorted(counts.rows()))

    def commonest_unmatched(self, most: int) -> list[tuple[Coding, int]]:
        codes = (pair for pair in self.extraction.facts.unmatched.items() if _is_a_code(pair[0]))
        return sorted(codes, key=lambda pair: (-pair[1], pair[0]))[:most]

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, map("\n".join, (self._counts(), self.warnings, self._known(), self._codes()))))

    def _counts(self) -> Iterator[str]:
        extraction, facts, settings = self.extraction, self.extraction.facts, self.extraction.settings
        when = "each one's baseline_date" if settings.as_of is None else spell_date(settings.as_of)
        outcomes = "" if settings.censor_date is None else f", with outcomes up to {spell_date(settings.censor_date)}"
        yield f"Extracted {people_count(extraction.people.height)} as of {when}{outcomes}."
        events = f"Read {counted(facts.events_read, 'event')}: {facts.matched.total():,} matched a code list"
        yield f"{events}, and {facts.without_patient:,} had no patient." if facts.without_patient else f"{events}."
        if skipped := +extraction.skipped:
            yield f"Skipped: {'; '.join(f'{why} ({count:,})' for why, count in skipped.most_common())}."
        if self.exclusions:
            yield f"Marked as excluded: {'; '.join(f'{why} ({count:,})' for why, count in self.exclusions.items())}."

    def _known(self) -> Iterator[str]:
        people = max(self.extraction.people.height, 1)
        rows = [["of everyone", "a value", "only a range"]]
        for name in _MAIN_VARIABLES:
            if counts := self.known.get(name):
                rows.append([name, *(formats.per_cent(count / people) for count in counts.values())])
        yield formats.aligned(rows)
        if empty := [name for name, counts in self.known.items() if not any(counts.values())]:
            yield f"Empty for everyone: {', '.join(empty)}."

    def _codes(self) -> Iterator[str]:
        code_lists = self.extraction.code_lists
        by_system = Counter(row.system for row in code_lists.rows)
        systems = ", ".join(f"{count:,} {system}" for system, count in by_system.most_common())
        yield f"Codes in force: {systems}. `lungrisk codes` prints them."
        for code_list in code_lists.lists:
            if code_list.path:
                terms = first_few(list(code_list.terms), _TERMS_SHOWN)
                yield f"{code_list.name} adds {counted(len(code_list.rows), 'code')}. Check its terms: {terms}."
            elif len(code_lists.lists) == 1:
                yield "These are only the starter lists, which no clinician has reviewed. Add your own with --codes."
        if unmatched := self.commonest_unmatched(_UNMATCHED_SHOWN):
            codes = "; ".join(f"{coding.system} {coding.code} ({count:,})" for coding, count in unmatched)
            yield f"The commonest codes that matched nothing: {codes}."

    def record(self, source_format: str, inputs: Sequence[Path]) -> str:
        """The inputs are given by size, since hashing a nation's events would take as long as reading them."""
        extraction, facts, code_lists = self.extraction, self.extraction.facts, self.extraction.code_lists
        settings: dict[str, Any] = asdict(extraction.settings)
        settings |= {
            name: spell_date(settings[name]) for name in ("as_of", "censor_date") if settings[name] is not None
        }
        people = max(extraction.people.height, 1)
        record = {
            "version": __version__,
            "format": source_format,
            "inputs": [{"file": path.name, "bytes": path.stat().st_size} for path in dict.fromkeys(inputs)],
            "settings": settings,
            "code_lists": [{"name": Path(codes.name).name, "sha256": codes.sha256} for codes in code_lists.lists],
            "people": extraction.people.height,
            "events": {
                "read": facts.events_read,
                "matched": facts.matched.total(),
                "no_patient": facts.without_patient,
            },
            "skipped": dict(+extraction.skipped),
            "exclusions": self.exclusions,
            "share_with": {
                name: {kind: count / people for kind, count in counts.items()} for name, counts in self.known.items()
            },
            "warnings": self.warnings,
            "matched_codes": [
                {
                    "system": coding.system,
                    "code": coding.code,
                    "read_as": code_lists.meaning_of(coding),
                    "events": count,
                }
                for coding, count in sorted(facts.matched.items())
                if coding.system != STATED and _is_a_code(coding)
            ],
            "unmatched_codes": [
                {"system": coding.system, "code": coding.code, "events": count}
                for coding, count in self.commonest_unmatched(_UNMATCHED_RECORDED)
            ],
        }
        return record_text(record)
