"""What the code lists say of a CodeableConcept, whichever of its codings they list."""

from collections.abc import Sequence
from dataclasses import dataclass

from lungrisk.records.code_rows import EXCLUDE, QUESTION
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import STATED, Coding
from lungrisk.records.sources.fhir.resources import Concept
from lungrisk.records.systems import system_named

_NO_SYSTEM = "no system"


@dataclass(frozen=True, slots=True)
class ListedConcept:
    # Places in `Concepts.codings`. Each gives an event: one coding may say "cancer" and the next "lung cancer".
    codes: tuple[int, ...]
    # By variable, as in a code list. Empty if no list has the concept.
    values: dict[str, str]
    is_question: bool


class Concepts:
    """Each distinct concept is looked up once. Events hold numbers in place of its codes."""

    def __init__(self, code_lists: CodeLists) -> None:
        self._code_lists = code_lists
        self.codings: list[Sequence[Coding]] = []
        self._places: dict[tuple[Coding, ...], int] = {}
        self._listed: dict[tuple[tuple[str | None, str], ...], ListedConcept] = {}

    def look_up(self, concept: Concept | None) -> ListedConcept | None:
        """None if it has no code. Its text is never read."""
        if concept is None or not concept.coding:
            return None
        written = tuple([(coding.system, coding.code) for coding in concept.coding if coding.code])
        if written and written not in self._listed:
            self._listed[written] = self._match([Coding(_system(system), code) for system, code in written])
        return self._listed.get(written)

    def stated(self, variable: str) -> int:
        return self._place_of(Coding(STATED, variable))

    def _place_of(self, *codings: Coding) -> int:
        if codings not in self._places:
            self._places[codings] = len(self.codings)
            self.codings.append(codings)
        return self._places[codings]

    def _match(self, codings: list[Coding]) -> ListedConcept:
        rows_of = {coding: self._code_lists.rows_for(coding) for coding in codings}
        # One coding may say "cancer", and the next that it is of the skin, which does not count.
        excluded = {row.variable for rows in rows_of.values() for row in rows if row.value == EXCLUDE}
        codes = []
        values: dict[str, str] = {}
        for coding, rows in rows_of.items():
            given = {row.variable: row.value for row in rows if row.value != EXCLUDE}
            if given.keys() - values.keys() and excluded.isdisjoint(given):
                codes.append(self._place_of(coding))
                values = given | values
                if QUESTION in given.values():
                    return ListedConcept((codes[-1],), given, is_question=True)
        if not codes:
            codes.append(self._place_of(*self._in_order_to_report(codings)))
        return ListedConcept(tuple(codes), values, is_question=False)

    def _in_order_to_report(self, codings: list[Coding]) -> list[Coding]:
        """Of a concept that gives nothing: the codings that exclude it, or else a standard one before a site's own."""
        rows_for = self._code_lists.rows_for
        excluding = [coding for coding in codings if any(row.value == EXCLUDE for row in rows_for(coding))]
        return excluding or sorted(codings, key=lambda coding: coding.system not in self._code_lists.variables_in)


def _system(uri: str | None) -> str:
    system = system_named(uri) if uri else _NO_SYSTEM
    # Only lungrisk itself may say that an event needs no code list.
    return _NO_SYSTEM if system == STATED else system
