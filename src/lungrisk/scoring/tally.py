"""The counts of a run: who was read, kept and scored, and what each rule answered."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lungrisk.models.model import UNVERIFIED
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.scoring.coverage import by_reason, commonest, count_notes
from lungrisk.scoring.model_set import SHARE_FOR_A_DEFAULT
from lungrisk.scoring.plan import Scored
from lungrisk.scoring.planning import Planned
from lungrisk.wording import counted, people_count


def _counters() -> defaultdict[str, Counter[Any]]:
    return defaultdict(Counter)


@dataclass
class Tally:
    """What `score` did. Printing it gives the summary that the command line shows."""

    planned: Planned = field(repr=False)
    people: int = 0
    where_false: int = 0
    where_unknown: int = 0
    synthetic: int = 0
    # The rows whose id an earlier row has.
    repeated_ids: int = 0
    # By result column.
    scored: Counter[str] = field(default_factory=Counter)
    # By rule: yes, no and unknown.
    answers: defaultdict[str, Counter[str]] = field(default_factory=_counters)
    # By result column or rule: the people without a result for each reason.
    reasons: defaultdict[str, Counter[Reason]] = field(default_factory=_counters)
    # The people for whom a result used each assumption, as `--assume` spells it: asbestos=0.
    assumed: Counter[str] = field(default_factory=Counter)

    @property
    def rows_read(self) -> int:
        return self.people + self.where_false + self.where_unknown

    def add(self, scored: Scored) -> None:
        prepared = scored.prepared
        self.people += prepared.people.size
        self.where_false += prepared.where_false
        self.where_unknown += prepared.where_unknown
        self.synthetic += int(np.count_nonzero(prepared.people["synthetic"] == 1))
        assumed: list[Note] = []
        for column, risks in scored.risks.items():
            self.scored[column] += int(np.count_nonzero(~np.isnan(risks.values)))
            self.reasons[column] += count_notes(risks.reasons)
            assumed += [(reason, rows) for reason, rows in risks.notes if reason.kind is ReasonKind.ASSUMED]
        for checked in self.planned.plan.rules:
            answer = scored.answers[checked.rule.id]
            yes = int(np.count_nonzero(answer == 1))
            no = int(np.count_nonzero(answer == 0))
            self.answers[checked.rule.id].update(yes=yes, no=no, unknown=answer.size - yes - no)
            self.reasons[checked.rule.id] += count_notes(scored.why_unknown(checked))
            assumed += checked.assumed(prepared.people)
        for reason, people in count_notes(assumed).items():
            self.assumed[f"{reason.variable}={reason.value}"] += people

    def absorb(self, other: "Tally") -> None:
        self.people += other.people
        self.where_false += other.where_false
        self.where_unknown += other.where_unknown
        self.synthetic += other.synthetic
        self.scored.update(other.scored)
        self.assumed.update(other.assumed)
        for rule_id, answers in other.answers.items():
            self.answers[rule_id].update(answers)
        for name, reasons in other.reasons.items():
            self.reasons[name].update(reasons)

    @property
    def opening(self) -> str:
        text = f"Read {people_count(self.rows_read)}."
        if self.synthetic:
            text += " They are synthetic: made-up people."
        if self.planned.plan.where is not None:
            text += f" --where kept {self.people:,}; it was unknown for {self.where_unknown:,}."
        if self.repeated_ids:
            text += f" Repeated ids: {counted(self.repeated_ids, 'row has', 'rows have')} that of an earlier row."
        return text

    def __str__(self) -> str:
        plan = self.planned.plan
        lines = [self.opening, *plan.remarks]
        for chosen in plan.results:
            name = f"{chosen.column} ({UNVERIFIED})" if chosen.model.is_unverified else chosen.column
            scored = self.scored[chosen.column]
            lines.append(f"{name}: {scored:,} scored, {self.people - scored:,} not scored{self._why(chosen.column)}")
        for rule_id, answers in self.answers.items():
            counts = ", ".join(f"{answers[answer]:,} {answer}" for answer in ("yes", "no", "unknown"))
            lines.append(f"{rule_id}: {counts}{self._why(rule_id)}")
        if self.assumed:
            lines.append(f"Assumed: {commonest(self.assumed, len(self.assumed))}")
        lines += filter(None, (checked.rule.source_line for checked in plan.rules))
        if plan.knows_exclusions and plan.rules:
            if EXCLUSION in plan.mapping.annotations:
                lines.append("No rule leaves out those with an exclusion, though its note gives it. `select` does.")
            else:
                lines.append("No rule leaves out those with an earlier lung cancer, or who have died. `select` does.")
        lines += plan.hints
        if self.planned.not_run:
            lines.append(f"Not run (a default model must score {SHARE_FOR_A_DEFAULT:.0%}; -m runs one regardless):")
            lines += [f"  {line}" for line in by_reason(self.planned.not_run)]
        return "\n".join(lines)

    def _why(self, name: str) -> str:
        return f": {commonest(self.reasons[name])}" if self.reasons[name] else ""
