"""`--leave-out`: fit without each site in turn, and judge on that site."""

from dataclasses import replace

from lungrisk.arrays import Bools
from lungrisk.development.developed import Developed
from lungrisk.development.fitting import fit_with_optimism, model_at_horizon
from lungrisk.development.holdout import held_out_part
from lungrisk.development.judging import widest_analysis, with_its_cause, with_tables
from lungrisk.development.left_out_sites import FEWEST_SITE_CASES, Sites, site_tables
from lungrisk.development.model_file import ModelIdentity, content_of
from lungrisk.development.preparation import (
    Task,
    flow_of,
    require_follow_up,
    task_for,
    training_for,
)
from lungrisk.development.recipe import say_nothing
from lungrisk.errors import InputError
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import plain_name
from lungrisk.validation.findings import Analysis
from lungrisk.validation.intake import take_in
from lungrisk.validation.study import run_study
from lungrisk.wording import SentenceWithCounts


def with_sites_left_out(developed: Developed, task: Task, sites: Sites) -> Developed:
    if developed.study is None:
        return developed
    warnings = list(developed.warnings)
    if sites.has_unplaced_people:
        warnings.append(f"Some people have no {developed.design.leave_out}. They train every model, and judge none.")
    by_site: dict[str, Analysis | None] = dict.fromkeys(sites.rows)
    for number, (site, is_at_site) in enumerate(sites.rows.items(), 1):
        task.context.on_step(f"Leaving out a site: {number} of {len(by_site)}")
        try:
            analysis = _judged_without(developed, task, site, is_at_site)
        except InputError as error:
            warnings.append(with_its_cause(f"No model could be judged on {site}, so it is not pooled.", error))
            continue
        if analysis.events < FEWEST_SITE_CASES:
            failure = f"There are too few cases at {site} to judge a model, so it is not pooled."
            warnings.append(
                SentenceWithCounts(f"{failure} It has {analysis.events} of {FEWEST_SITE_CASES} needed.", failure)
            )
        else:
            by_site[site] = analysis
    study = with_tables(developed.study, site_tables(by_site, developed.model))
    return replace(developed, study=study, judged=widest_analysis(study), warnings=warnings)


def _judged_without(developed: Developed, task: Task, site: str, is_at_site: Bools) -> Analysis:
    """The other people are read as a table of their own, so nothing can be learned from the site."""
    event = developed.content["outcome"]
    design = replace(developed.design, outcomes=(event,), by=(), sensitivity=())
    others = replace(held_out_part(task.table, ~is_at_site), name=f"{task.table.name} without {site}")
    task_without = task_for(others, task.request, task.recipe, task.context.settings, design, say_nothing)
    model = _model_alone(task_without, ModelIdentity(developed.model.model.id, event, "the other sites."))

    if design.cluster and plain_name(design.cluster) == plain_name(str(design.leave_out)):
        # Within one cluster, its people are the units.
        design = replace(design, cluster=None)
    design = replace(design, lead=model.column, resamples=0)
    at_site = replace(held_out_part(task.table, is_at_site), name=site)
    intake = take_in(at_site, replace(task.request, models=(model,), rules=()), design, name=site)
    analysis = widest_analysis(run_study([intake], design, has_reference=False))
    assert analysis is not None
    return analysis


def _model_alone(task: Task, identity: ModelIdentity) -> ModelAt:
    """Without the checks and tables that describe it."""
    training = training_for(task, None)
    context, first = training.context, training.sets[0]
    require_follow_up(first, flow_of(training, task.recipe), task)
    fitted, _ = fit_with_optimism(task.recipe, training.sets, context, identity, is_tested=True)
    return model_at_horizon(content_of(identity, fitted, first, context), context.design)
