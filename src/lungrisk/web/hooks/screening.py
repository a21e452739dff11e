"""A chart's decision under the service's rule, by the route of `risk --fhir`; and whether it is worth a card."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from lungrisk.api.options import Assume, Names, assumed, day_of, each_path
from lungrisk.consultation.assessment import Assessment, RuleResult, assess
from lungrisk.consultation.health_record import HealthRecord, variable_of
from lungrisk.errors import UsageError
from lungrisk.people.assumptions import Assumption
from lungrisk.people.variable import Variable
from lungrisk.records.codes import CodeLists, load_code_lists
from lungrisk.records.rules.diseases import FLAGS
from lungrisk.records.sources.fhir import parsed_fhir_records
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.typed import TypedPeople, read_people, variables_for
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.hooks.prefetch import ChartGap, ChartPart, PrefetchedChart
from lungrisk.wording import suggestion

_FROM_THE_PATIENT = ("baseline_date", "age", "sex", "race", "deceased")
_FAMILY_HISTORY = ("family_lung_cancer", "family_lung_cancer_count", "family_lung_cancer_early")
# Each may hold smoking, a disease or an exclusion.
_BROAD_PARTS = (ChartPart.SOCIAL, ChartPart.MEASUREMENTS, ChartPart.CONDITIONS)


@dataclass(frozen=True, kw_only=True)
class ChartResult:
    record: HealthRecord
    assessment: Assessment
    # Those that filled a value of this patient.
    assumptions: list[Assumption]
    gaps: Mapping[ChartPart, ChartGap]
    # Whether what the gaps hold could change the decision.
    gaps_matter: bool
    # Whether a `no` would be open if the patient had smoked more than the record shows.
    may_have_smoked_more: bool
    events_in_unlisted_systems: int

    @property
    def rule_result(self) -> RuleResult:
        return self.assessment.rules[0]

    @property
    def needs_a_card(self) -> bool:
        """The hook fires whenever a chart opens, so it is silent on those who are plainly outside screening."""
        if self.rule_result.decision == "excluded":
            return False
        return self.gaps_matter or self.may_have_smoked_more or not _is_a_plain_no(self.rule_result)


@dataclass(frozen=True)
class ChartScreener:
    model_set: ModelSet
    variables: Mapping[str, Variable]
    code_lists: CodeLists
    assume: tuple[str, ...]

    @classmethod
    def of(cls, catalogue: ServerCatalogue, rule: str, assume: Assume = None, codes: Names = None) -> "ChartScreener":
        checked_rule = catalogue.rules.get(rule.strip().lower())
        if checked_rule is None:
            raise UsageError(
                f"--cds-hooks takes the id of one rule, and there is no rule {rule}.{suggestion(rule, catalogue.rules)}"
                " `lungrisk criteria` lists them; or give your own as -c 'ours: condition' --cds-hooks ours."
            )
        model_set = ModelSet(rules=(checked_rule,))
        return cls(model_set, variables_for(model_set.results), load_code_lists(each_path(codes)), assumed(assume))

    @property
    def rule_name(self) -> str:
        return self.model_set.rules[0].rule.name

    def screen(self, chart: PrefetchedChart, today: date) -> ChartResult:
        day = day_of("today", today)
        assert day is not None
        record = self._health_record(chart, day)
        person = self._person(record.values, day, self.assume)
        assessment = assess(self.model_set, person, with_defaults=False)
        if assessment.rules[0].decision == "no":
            gaps_matter = self._could_qualify_by(chart.gaps, record.values, day)
        else:
            # Any other part could show an exclusion. A family history that is not known was bounded already.
            gaps_matter = bool(chart.gaps.keys() - {ChartPart.FAMILY})
        return ChartResult(
            record=record,
            assessment=assessment,
            assumptions=[
                assumption
                for assumption in person.assumptions
                if person.people.marked(assumption.variable.name, "assumed")[0]
            ],
            gaps=chart.gaps,
            gaps_matter=gaps_matter,
            may_have_smoked_more=not gaps_matter and self._could_qualify_by_amount(assessment.rules[0], record, day),
            events_in_unlisted_systems=sum(
                events
                for coding, events in record.facts.unmatched.items()
                if coding.system not in self.code_lists.variables_in
            ),
        )

    def _health_record(self, chart: PrefetchedChart, day: float) -> HealthRecord:
        """No code is taken for no disease only where all of that part of the chart was read."""
        has_every_condition = ChartPart.CONDITIONS not in chart.gaps
        records = parsed_fhir_records(chart.documents, day, self.code_lists, has_every_condition=has_every_condition)
        record = HealthRecord.of_one_patient(records, self.code_lists, day)
        if not has_every_condition:
            return replace(record, settings=replace(record.settings, leave_empty=FLAGS))
        if ChartPart.FAMILY in chart.gaps:
            return replace(record, settings=replace(record.settings, leave_empty=_FAMILY_HISTORY))
        return record

    def _person(self, values: Mapping[str, Any], day: float, assume: Collection[str] = ()) -> TypedPeople:
        inputs = self.model_set.inputs
        return read_people([values.items()], self.variables, inputs=inputs, as_of=day, assume=assume, recorded=values)

    def _could_qualify_by_amount(self, result: RuleResult, record: HealthRecord, day: float) -> bool:
        """Records understate smoking: a reading may be from after the patient cut down."""
        if result.decision != "no" or result.failed_age_limit is not None:
            return False
        open_values = replace(record, settings=replace(record.settings, open_ranges=True)).values
        if open_values == record.values:
            return False
        person = self._person(open_values, day, self.assume)
        return assess(self.model_set, person, with_defaults=False).rules[0].decision != "no"

    def _could_qualify_by(self, gaps: Collection[ChartPart], values: Mapping[str, Any], day: float) -> bool:
        """Whether a `no` is open once all is forgotten that those parts could correct. Procedures only exclude."""
        if any(part in gaps for part in _BROAD_PARTS):
            forgotten = [name for name in values if variable_of(name) not in _FROM_THE_PATIENT]
        elif ChartPart.FAMILY in gaps:
            forgotten = [name for name in values if name in _FAMILY_HISTORY]
        else:
            return False
        person = self._person({**values, **dict.fromkeys(forgotten)}, day)
        return not _is_a_plain_no(assess(self.model_set, person, with_defaults=False).rules[0])


def _is_a_plain_no(result: RuleResult) -> bool:
    return result.decision == "no" and not result.rests_on_assumption
