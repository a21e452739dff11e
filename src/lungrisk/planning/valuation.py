"""The models by which every strategy is valued, whichever model chose its people: NCI's, of the US trial NLST."""

from dataclasses import dataclass, replace

from lungrisk.files.table import Table
from lungrisk.models.catalogue import at_usual_horizon, published_models
from lungrisk.models.model import ModelAt
from lungrisk.models.published.screening import FALSE_ALARMS, with_discount
from lungrisk.people.variable import plain_name
from lungrisk.scoring.defaults import defaults_for_table
from lungrisk.scoring.planning import sampled_plan
from lungrisk.scoring.request import Request
from lungrisk.wording import listed


@dataclass(frozen=True)
class Valuation:
    lung_cancer_death: ModelAt
    lung_cancer: ModelAt
    false_alarms: ModelAt
    days_gained: ModelAt
    # None without costs.
    discounted_days_gained: ModelAt | None
    # Why life gained is by the basic form of LYFS-CT; empty for the full form.
    why_basic: str

    @property
    def models(self) -> tuple[ModelAt, ...]:
        always = (self.lung_cancer_death, self.lung_cancer, self.false_alarms, self.days_gained)
        return (*always, self.discounted_days_gained) if self.discounted_days_gained else always


def _published(model_id: str) -> ModelAt:
    return at_usual_horizon(published_models()[model_id], None)


def valuation_for(table: Table, request: Request, discount: float | None) -> Valuation:
    why_basic = _why_basic(table, request)
    days = _published("lyfs_ct_basic" if why_basic else "lyfs_ct")
    return Valuation(
        lung_cancer_death=_published("lcdrat"),
        lung_cancer=_published("lcrat"),
        false_alarms=at_usual_horizon(FALSE_ALARMS, None),
        days_gained=days,
        discounted_days_gained=None if discount is None else replace(days, model=with_discount(days.model, discount)),
        why_basic=why_basic,
    )


def _why_basic(table: Table, request: Request) -> str:
    """`--assume reference` does not count: it would take everyone to be free of other illness, and so to live long."""
    full, basic = _published("lyfs_ct"), _published("lyfs_ct_basic")
    plan, _ = sampled_plan(table, request, (full,))
    stated = {plain_name(assumption.partition("=")[0]) for assumption in request.assume}
    further_inputs = [name for name in full.model.inputs if name not in basic.model.inputs]
    if absent := [name for name in further_inputs if name not in plan.available | stated]:
        return f"the file has no {listed(absent, 'or')}"
    if plan.problems:
        # The run itself will name them.
        return ""
    _, passed_over = defaults_for_table(plan, table, request)
    lacking = [variable.name for shortfall in passed_over for variable in shortfall.lacks]
    lacking = [name for name in lacking if name in further_inputs]
    return f"too many people lack {listed(lacking, 'or')}" if lacking else ""
