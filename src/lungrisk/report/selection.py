"""What `select` did, for a terminal and as a page."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from lungrisk.models.model import ModelAt
from lungrisk.people.vocabulary import outcome_name
from lungrisk.report import formats
from lungrisk.report.record import RECORD_FILE, Run, common_record
from lungrisk.report.tables import as_csv
from lungrisk.results.identifying import OTHER_VALUES, SMALLEST_GROUP
from lungrisk.selection.reasons import in_words
from lungrisk.selection.selector import Selector
from lungrisk.selection.summary import Summary
from lungrisk.wording import listed, people_count, years

SHOWN = ("invite", "wait", "ask", "no", "excluded")
_MOST_QUESTIONS = 3


@dataclass(frozen=True)
class Selection:
    selector: Selector
    summary: Summary
    capacity: int | None
    # The names of `--by`, whose counts the terminal shows too.
    by: tuple[str, ...]

    @property
    def decisions(self) -> list[str]:
        return [it for it in SHOWN if it != "wait" or self.capacity is not None]

    @property
    def implied_thresholds(self) -> list[tuple[ModelAt, float]]:
        cutoff, asked = self.selector.cutoff, self.selector.ranked_by
        return [] if cutoff is None else [(model, cutoff.priority * value) for model, value in asked]

    def tables(self) -> dict[str, pl.DataFrame]:
        summary, models = self.summary, [it for it in self.selector.plan.results if it.is_risk]
        groups = {"all": {"all": summary.decisions}, **summary.shown_groups}
        counts = [
            (name, level, counted.total(), *(counted[it] for it in self.decisions))
            for name, levels in groups.items()
            for level, counted in levels.items()
            if counted.total()
        ]
        questions = sorted(summary.questions.items(), key=lambda it: (-summary.settled[it[0]], -it[1]["first"], it[0]))
        contents: dict[str, tuple[list[Any], list[str]]] = {
            "decisions": (counts, ["variable", "level", "people", *self.decisions]),
            "questions": (
                [(name, round(summary.settled[name]), it["only"], it["first"], it["asked"]) for name, it in questions],
                ["question", "settles_about", "only_question", "asked_first", "asked"],
            ),
            "expected": (
                [
                    (it.column, it.model.outcome, it.horizon, round(n), low, high)
                    for it in models
                    for n, low, high in [summary.expected[it.column]]
                ],
                ["model", "outcome", "horizon", "invited_with_a_risk", "expected_low", "expected_high"],
            ),
            "eligible_later": (sorted((+summary.eligible_in).items()), ["years", "people"]),
        }
        return {name: pl.DataFrame(rows, columns, orient="row") for name, (rows, columns) in contents.items()}

    def findings(self) -> dict[str, str]:
        """Sentences, by their heading."""
        summary, rule, tally = self.summary, self.selector.rule.rule, self.summary.tally
        found = {
            "Decisions": f"{rule.name}: " + ", ".join(f"{summary.decisions[it]:,} {it}" for it in self.decisions) + "."
        }
        if self.capacity is not None:
            found["Capacity"] = self._capacity()
        if questions := self.tables()["questions"].head(_MOST_QUESTIONS).rows():
            each = (
                f"{in_words(name)} would settle about {settled:,} of {asked:,}"
                for name, settled, *_, asked in questions
            )
            found["Questions"] = f"Asking about {'; '.join(each)}."
            plan = self.selector.plan
            known = {*plan.available, *plan.columns, "deceased", "prior_lung_cancer"}
            if absent := [it for it in sorted(summary.questions) if it not in known]:
                found["Questions"] += f" The file has no column for {listed(absent)}: add one, or see --assume."
        if expected := [
            self._expected(it) for it in self.selector.plan.results if it.is_risk and summary.expected[it.column][0]
        ]:
            found["Expected cancers"] = f"Among the invited, without screening: {'; '.join(expected)}."
        if later := summary.eligible_in.total():
            found["Later"] = (
                f"Of those told no, {later:,} would qualify within 10 years if their smoking stayed as it is."
            )
        if self.selector.plan.assumptions and not tally.assumed:
            found["Assumptions"] = "No assumption was used."
        elif self.selector.plan.assumptions:
            held = listed(f"{summary.assumed[it]:,} {it}" for it in self.decisions if summary.assumed[it])
            found["Assumptions"] = (
                f"Assumed: {', '.join(sorted(tally.assumed))}. Another value would change "
                f"{summary.assumed.total():,} of the decisions{f' ({held})' * bool(held)}."
            )
        return found

    def small_groups(self, names: Collection[str]) -> str:
        """What is left out of the counts by these variables, if anything."""
        groups, sentences = self.summary.shown_groups, []
        if any(OTHER_VALUES in groups[name] for name in names):
            sentences.append(f'Groups of fewer than {SMALLEST_GROUP} people are counted together as "{OTHER_VALUES}".')
        if hidden := [name for name in names if not groups[name]]:
            sentences.append(
                f"There are no counts by {listed(hidden, 'or')}, since no group has {SMALLEST_GROUP} people. "
                "To see each person's value beside their decision, use --keep."
            )
        return " ".join(sentences)

    def _capacity(self) -> str:
        places = "one place" if self.capacity == 1 else f"{self.capacity:,} places"
        if self.selector.cutoff is None:
            return f"All who qualify fit in the {places}."
        if self.selector.cutoff.priority == float("-inf") or (
            self.selector.cutoff.priority == 0 and not self.selector.thresholds
        ):
            return f"No lower bound ranks the last of the {places}, so the rest go in the file's order."
        each = (
            f"{model.label} {formats.exact_per_cent(f'{value:.4g}') if model.is_risk else f'{value:.4g}'}"
            for model, value in self.implied_thresholds
        )
        return f"With {places}, the threshold is about {listed(each, 'or')}."

    def _expected(self, model: ModelAt) -> str:
        scored, low, high = self.summary.expected[model.column]
        counts = " to ".join(dict.fromkeys(map(formats.one if high < 10 else formats.whole, (low, high))))
        among = f" in the {scored:,.0f} whom it covers" * (scored < self.summary.decisions["invite"])
        what = f" of {outcome_name(model.model.outcome)}" if model.model.outcome else ""
        return f"{model.model.name} expects {counts} cases{what} within {years(model.horizon)}{among}"

    def __str__(self) -> str:
        tally, plan, rule = self.summary.tally, self.selector.plan, self.selector.rule.rule
        lines = [tally.opening, *plan.remarks, *self.findings().values()]
        lines += [f"Source of {rule.id} ({rule.year}): {rule.source}."] * bool(rule.year) + [*plan.hints]
        if self.by:
            counts = self.tables()["decisions"]
            rows = [
                [f"{name}={level}", *(f"{it:,}" for it in rest)]
                for name, level, *rest in counts.rows()
                if name in self.by
            ]
            if rows:
                lines += ["", formats.aligned([["", *counts.columns[2:]], *rows])]
            if note := self.small_groups(self.by):
                lines.append(note)
        return "\n".join(lines)

    def files(self, run: Run, conditions: Mapping[str, str | None]) -> dict[str, bytes]:
        """Each file of the report, by its path in the folder. `conditions` are the rule's and `--where`'s."""
        from lungrisk.report.drawing import house_style, to_svg
        from lungrisk.report.page import REPORT_FILE, templates
        from lungrisk.report.selection_figure import decisions_by_group

        tables, tally = self.tables(), self.summary.tally
        with house_style():
            svg = to_svg(
                decisions_by_group(tables["decisions"]), "decisions", "Synthetic data." * bool(tally.synthetic)
            )
        record = {
            "synthetic": bool(tally.synthetic),
            "options": {**run.options, "capacity": self.capacity, **conditions},
            "rule": self.selector.rule.rule.id,
            "models": [it.column for it in self.selector.plan.results],
            "assumptions": dict(sorted(tally.assumed.items())),
            "rows_read": tally.rows_read,
            "left_out_by_where": {"false": tally.where_false, "unknown": tally.where_unknown},
            "decisions": {it: self.summary.decisions[it] for it in self.decisions},
            "implied_thresholds": {
                model.column: value for model, value in self.implied_thresholds if value > float("-inf")
            },
        }
        files = {f"tables/{name}.csv": as_csv(it).encode() for name, it in tables.items()}
        files["figures/decisions.svg"] = svg.encode()
        record = common_record(run, [*files, REPORT_FILE], record)
        facts = {"selection": self, "tables": tables, "svg": svg, "record": record, "conditions": conditions}
        page = templates().get_template("select.html").render(**facts, people_count=people_count, in_words=in_words)
        return files | {
            REPORT_FILE: page.encode(),
            RECORD_FILE: json.dumps(record, indent=2, ensure_ascii=False).encode() + b"\n",
        }
