"""The code lists in force, and what they say of one code. docs/reference/code-lists.md gives the rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from lungrisk.records.code_files import CodeList, starter_list, users_list
from lungrisk.records.code_rows import EXCLUDE, MEASUREMENTS, QUESTION, CodeRow
from lungrisk.records.events import STATED, Coding
from lungrisk.records.systems import READ_LENGTH, has_shape, normalised

# The term code of a Read code's preferred term.
_PREFERRED_TERM = "00"
# Each first value says all that the second does, and more.
_FINER_VALUES = (("history", "1"), ("never", "not_current"), ("0", "1"))


class CodeLists:
    """A row of a later list replaces those with its system, code and variable."""

    def __init__(self, lists: Sequence[CodeList]) -> None:
        self.lists = tuple(lists)
        # By system and code, and then by variable.
        self._rows: dict[tuple[str, str], dict[str, list[CodeRow]]] = {}
        self._with_prefixes = {row.system for code_list in lists for row in code_list.rows if row.code.endswith("*")}
        for code_list in lists:
            self._add(code_list)
        # The variables that have a code in each system.
        self.variables_in: dict[str, set[str]] = {}
        for row in self.rows:
            if row.value != EXCLUDE:
                self.variables_in.setdefault(row.system, set()).add(row.variable)

    @property
    def rows(self) -> list[CodeRow]:
        return [row for by_variable in self._rows.values() for rows in by_variable.values() for row in rows]

    def rows_for(self, coding: Coding) -> list[CodeRow]:
        """For each variable, its longest match. That may be a row that excludes the code."""
        if coding.system == STATED:
            return [_stated_row(coding.code)]
        coding = normalised(coding)
        longest: dict[str, list[CodeRow]] = {}
        for code in self._listed_forms(coding):
            for variable, rows in self._rows.get((coding.system, code), {}).items():
                longest.setdefault(variable, rows)
        return [row for rows in longest.values() for row in rows]

    def value_of(self, variable: str, coding: Coding) -> str | None:
        """Such as the `sex` or the `unit` that an OMOP concept stands for."""
        values = (row.value for row in self.rows_for(coding) if row.variable == variable)
        return next((value for value in values if value != EXCLUDE), None)

    def meaning_of(self, coding: Coding) -> str | None:
        return "; ".join(row.in_words for row in self.rows_for(coding)) or None

    def _add(self, code_list: CodeList) -> None:
        added: dict[tuple[str, str, str], list[CodeRow]] = {}
        for row in code_list.rows:
            added.setdefault((row.system, row.code, row.variable), []).append(row)
        if code_list.is_of_one_variable:
            added = {key: self._finer_rows(rows[0]) or rows for key, rows in added.items()}
        for (system, code, variable), rows in added.items():
            self._rows.setdefault((system, code), {})[variable] = rows

    def _finer_rows(self, new: CodeRow) -> list[CodeRow]:
        """Those in force that agree with a new row and say more, such as the band of a code that is just `current`."""
        in_force = self.rows_for(Coding(new.system, new.code.removesuffix("*")))
        return [
            replace(row, code=new.code)
            for row in in_force
            if row.variable == new.variable
            if (row.value == new.value and row.has_band) or (row.value, new.value) in _FINER_VALUES
        ]

    def _listed_forms(self, coding: Coding) -> Iterator[str]:
        """Each way in which a list could have this code, the longest first."""
        system, code, _ = coding
        if not has_shape(coding):
            return
        yield code
        if system == "read2":
            yield code[:READ_LENGTH] if len(code) > READ_LENGTH else code + _PREFERRED_TERM
        if system in self._with_prefixes:
            yield from (code[:length] + "*" for length in range(len(code), 0, -1))


def _stated_row(code: str) -> CodeRow:
    variable, _, value = code.partition("=")
    usual_value = QUESTION if variable in (*MEASUREMENTS, "smoking_status", "ethnicity") else "1"
    return CodeRow(system=STATED, code=code, variable=variable, value=value or usual_value)


_cached_starter_list = cache(starter_list)


def load_code_lists(extra: Sequence[str] = ()) -> CodeLists:
    """The starter list, and then each value of --codes."""
    return CodeLists([_cached_starter_list(), *map(users_list, extra)])
