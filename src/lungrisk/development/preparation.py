"""From a table to the sets that a recipe is fitted to."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.cohorts.baseline_conditions import refuse_where_on_follow_up
from lungrisk.cohorts.cohort import DESCRIBED
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.flow import Stage, Step, leave_out
from lungrisk.cohorts.follow_up import OutcomeColumns, find_outcomes
from lungrisk.cohorts.gather import Gathered, Gathering, Purpose, gather, require_usable_outcomes
from lungrisk.cohorts.imputation.histories import asked_of, with_relatives
from lungrisk.cohorts.imputation.sets import imputer_for
from lungrisk.cohorts.sampling import design_for, without_body_weight
from lungrisk.criteria.rules import Rule
from lungrisk.development.budget import development_budget
from lungrisk.development.holdout import (
    HOLDOUT_RULE,
    HoldoutSplit,
    require_clusters_in_each_part,
    split_people,
    why_not_to_hold_out,
)
from lungrisk.development.predictors import Predictor, PredictorReader
from lungrisk.development.recipe import FitContext, Recipe
from lungrisk.development.recipes.updating import UpdateRecipe
from lungrisk.development.settings import Settings
from lungrisk.development.training import TrainingData, TrainingSets
from lungrisk.errors import InputError, UsageError
from lungrisk.files.table import Table
from lungrisk.models.catalogue import default_models, known_variables, published_models
from lungrisk.models.model import ModelAt
from lungrisk.people.derivation import with_derivable
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.scoring.coverage import require_someone_scored
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import Planned, checked_plan
from lungrisk.scoring.request import Request
from lungrisk.validation.design import StudyDesign
from lungrisk.wording import listed, years

# The largest share of gaps in a predictor of the recipe's: where they are imputed, and where the fit takes them.
_MOST_IMPUTED, _MOST_LEFT_MISSING = 0.5, 0.99


@dataclass(frozen=True, kw_only=True)
class Task:
    """What is settled before the people are read."""

    table: Table
    request: Request
    recipe: Recipe
    # It reads every predictor. Its one rule, if any, says who is held out.
    plan: Plan
    # None where a rate stands in for it.
    outcome: OutcomeColumns | None
    context: FitContext
    # The inputs of the recipe's own predictors that the file lacks.
    absent: list[str]


@dataclass(frozen=True, kw_only=True)
class Training:
    split: HoldoutSplit
    sets: TrainingSets
    # Without the recipe's own predictors that are mostly gaps; and the inputs that make them so.
    context: FitContext
    sparse: list[str]
    synthetic: bool
    # What a quarter of the people lacked, where for that reason nobody is held out.
    why_not_held_out: str | None = None


def task_for(
    table: Table,
    request: Request,
    recipe: Recipe,
    settings: Settings,
    design: StudyDesign,
    on_step: Callable[[str], None],
) -> Task:
    request = without_body_weight(request, design)
    reader = PredictorReader(table, request, design.outcomes, settings.predictors)
    candidates = recipe.candidate_predictors(settings.predictors)
    as_written = [reader.predictor(text, is_named=is_named) for text, is_named in candidates.items()]
    # Of two spellings of one predictor, the user's comes later and stands.
    predictors = list({predictor.node: predictor for predictor in as_written}.values())
    strata = reader.variable(settings.strata) if settings.strata else None
    plan = _plan_that_reads(reader.variables, table, request, recipe, settings, design.horizon)
    named = [predictor for predictor in predictors if predictor.is_named]
    _require_columns(table, plan, _inputs(recipe, named, strata))

    absent = [name for predictor in predictors for name in predictor.inputs if name not in plan.available]
    available = [predictor for predictor in predictors if plan.available.issuperset(predictor.inputs)]
    variables = known_variables() | reader.variables
    if isinstance(recipe, UpdateRecipe):
        variables |= {variable.name: variable for variable in recipe.base.model.own_variables}
    elif not available:
        raise InputError(f"{table.name} has none of the recipe's predictors: {listed(absent)}. Map them with --layout.")
    design = design_for(table, plan, request, design)
    _check_sampling(design, recipe, settings, _inputs(recipe, available, strata))
    return Task(
        table=table,
        request=request,
        recipe=recipe,
        plan=plan,
        outcome=None if settings.rate else _outcome(table, plan, recipe, design),
        context=FitContext(
            settings=settings,
            design=design,
            predictors=available,
            strata=strata,
            variables=variables,
            rare_labels=reader.rare_labels,
            on_step=on_step,
        ),
        absent=list(dict.fromkeys(absent)),
    )


def _check_sampling(design: StudyDesign, recipe: Recipe, settings: Settings, inputs: Collection[str]) -> None:
    sampled_by = design.subcohort or design.matched_set
    if not sampled_by:
        return
    option = "--subcohort" if design.subcohort else "--matched-set"
    if settings.whole_cohort:
        raise UsageError(f"Give {option} for a sample or --whole-cohort for a cohort, not both.")
    if settings.rate:
        raise UsageError(
            f"With --rate no outcome is read, and {option} needs one. Leave out {option}, and keep a random sample of "
            "the cohort, such as its subcohort, with --where; or leave out --rate."
        )
    if plain_name(sampled_by) in inputs:
        raise UsageError(f"{sampled_by} says how people were sampled, so the model cannot use it. Leave it out.")
    if design.is_only_matched:
        raise UsageError(
            "Matched sets alone give no absolute risk, so no model can be fitted to them. Keep one row for each "
            "person, and add --weights: a column that is 1 for a case and, for a control, 1 over their chance of ever "
            "being taken. To compare models within the sets, use `lungrisk validate --matched-set`."
        )
    if design.subcohort and not recipe.takes_subcohort:
        raise UsageError(
            f"The {recipe.name} recipe takes no --subcohort. Use another recipe; or give --weights instead, a column "
            "that is 1 for a case and, for anyone else, the cohort's non-cases over the file's."
        )


def _plan_that_reads(
    variables: dict[str, Variable], table: Table, request: Request, recipe: Recipe, settings: Settings, horizon: float
) -> Plan:
    """A plan reads the inputs of its models, so it is made for a placeholder of the new one, which never runs."""
    placeholder = replace(
        published_models()["knoke"],
        id="new",
        inputs=(*variables, *recipe.required),
        own_variables=tuple(variable for variable in variables.values() if variable.name not in VARIABLES),
    )
    bases = (recipe.base,) if isinstance(recipe, UpdateRecipe) else ()
    rules = (Rule(HOLDOUT_RULE, "--holdout-where", settings.holdout_where),) if settings.holdout_where else ()
    plan = checked_plan(table, replace(request, rules=rules), (*bases, ModelAt(placeholder, horizon)))
    if bases:
        require_someone_scored(replace(plan, models=bases, rules=()), table, request)
    return replace(plan, models=())


def _inputs(
    recipe: Recipe, predictors: Sequence[Predictor], strata: Variable | None, of_base: Sequence[str] = ()
) -> list[str]:
    names = [*recipe.required, *(name for predictor in predictors for name in predictor.inputs), *of_base]
    if strata:
        names.append(strata.name)
    return list(dict.fromkeys(names))


def _needed(recipe: Recipe, context: FitContext) -> list[str]:
    """The variables that the fit reads."""
    of_base = []
    if isinstance(recipe, UpdateRecipe):
        base = recipe.base.model
        of_base = [*base.inputs, *(stand_in.variable for stand_in in base.stand_ins.values())]
    return _inputs(recipe, context.predictors, context.strata, of_base)


def _require_columns(table: Table, plan: Plan, names: Collection[str]) -> None:
    if absent := [name for name in names if name not in plan.available]:
        cause = f"{table.name} has no {listed(absent, 'or')}, which this model needs."
        raise InputError(" ".join([cause, "Add that column, or map it with --layout.", *plan.hints]))


def _outcome(table: Table, plan: Plan, recipe: Recipe, design: StudyDesign) -> OutcomeColumns:
    if len(design.outcomes) > 1:
        raise UsageError("A model has one outcome. Give --outcome once.")
    events = design.outcomes or tuple(event for event in recipe.outcomes if event in plan.available)[:1]
    if not events:
        cure = "Add lung_cancer with followup_years, or name a column with --outcome"
        if isinstance(recipe, UpdateRecipe):
            cure += ", or give a registry's --rate"
        raise InputError(f"{table.name} has no outcome. {cure}.")
    refuse_where_on_follow_up(plan, design)
    (outcome,), _ = find_outcomes(table.name, plan.available, replace(design, outcomes=events))
    if outcome.time is None and recipe.needs_times:
        raise InputError(f"The {recipe.name} recipe needs the time to each event. Add followup_years to {table.name}.")
    return outcome


def training_for(task: Task, on_progress: Callable[[int], None] | None) -> Training:
    """Unless the user says whom to hold out, a quarter is, if that is enough to judge the model on."""
    settings, design = task.context.settings, task.context.design
    is_default = settings.holdout is None and not settings.holdout_where
    if is_default:
        settings = replace(settings, holdout=settings.held_share)
    training = _training(task, settings, on_progress)
    why_not = why_not_to_hold_out(training.split, training.sets, design) if is_default else None
    if why_not:
        # Otherwise the people would be in memory twice.
        del training
        training = replace(_training(task, replace(settings, holdout=0), on_progress), why_not_held_out=why_not)
    if task.outcome:
        require_clusters_in_each_part(training.split, design)
    return training


def _training(task: Task, settings: Settings, on_progress: Callable[[int], None] | None) -> Training:
    recipe = task.recipe
    gathered = _gather(task, settings, on_progress)
    split, training_cohort = split_people(gathered, settings)
    # From here on, nothing can be learned from those held out.
    gathered = replace(gathered, cohort=training_cohort)
    people = split.training

    predictors, sparse = [], []
    for predictor in task.context.predictors:
        mostly_gaps = [name for name in predictor.inputs if _is_mostly_gaps(name, people, recipe)]
        if predictor.is_named or not mostly_gaps:
            predictors.append(predictor)
        else:
            sparse += mostly_gaps
    context = replace(task.context, settings=settings, predictors=predictors)

    def is_usable(people: TrainingData) -> Bools:
        return leave_out(people.size, recipe.unusable_people(people, context))[0]

    imputer = None
    if gathered.asked.imputable and not is_usable(people).all():
        asked = replace(gathered.asked, needed=_needed(recipe, context))
        imputer = imputer_for({task.table.name: replace(gathered, asked=asked)}, asked.design)
    sets = TrainingSets(
        recorded=people,
        is_usable=is_usable,
        imputer=imputer if imputer and imputer.targets else None,
        imputations=context.design.imputations,
        assumptions=task.plan.assumptions,
        on_step=context.on_step,
    )
    synthetic = gathered.tally.synthetic > 0
    return Training(split=split, sets=sets, context=context, sparse=list(dict.fromkeys(sparse)), synthetic=synthetic)


def _gather(task: Task, settings: Settings, on_progress: Callable[[int], None] | None) -> Gathered:
    plan, context, design = task.plan, task.context, task.context.design
    needed = _needed(task.recipe, context)
    at_hand = plan.available | {assumption.variable.name for assumption in plan.assumptions}
    helpers = [name for name in (*with_relatives(needed), *DESCRIBED) if name in at_hand]
    variables = {name: context.variables[name] for name in (*needed, *helpers)}
    asked = Gathering(
        purpose=Purpose.FITTING,
        planned=Planned(plan),
        # `--by` serves only in judging the model, but a wrong name is refused before the fit.
        design=replace(design, by=()),
        named=NamedColumns.find(task.table, plan, design, task.request.layout.spelling),
        outcomes=[task.outcome] if task.outcome else [],
        variables=variables,
        needed=needed,
        imputable=with_relatives(needed) if design.imputes and task.recipe.imputes else (),
    )
    budget = development_budget(asked, task.recipe, replace(context, settings=settings), _models_judged(task))
    gathered = gather(task.table, asked, budget, on_progress)
    require_usable_outcomes(gathered)
    return gathered


def _models_judged(task: Task) -> list[ModelAt]:
    """A model like the new one, and its rivals. If none is named, those whose inputs the file seems to have."""
    recipe, horizon = task.recipe, task.context.design.horizon
    new = ModelAt(replace(published_models()["knoke"], scores_never_smokers=not recipe.only_smokers), horizon)
    if isinstance(recipe, UpdateRecipe):
        new = recipe.base
    if task.request.models is not None:
        return [new, *task.request.models]
    candidates, _ = default_models(horizon)
    at_hand = with_derivable(task.plan.in_file)
    return [new, *(rival for rival in candidates if task.request.assume or at_hand.issuperset(rival.model.inputs))]


def _is_mostly_gaps(name: str, people: TrainingData, recipe: Recipe) -> bool:
    if name in recipe.required:
        return False
    is_gap = np.isnan(people.values[name])
    # Someone with a range has given an answer.
    for end in people.ranges.get(name, ()):
        is_gap &= np.isnan(end)
    is_gap = is_gap[np.broadcast_to(asked_of(name, people.values), people.size)]
    return bool(is_gap.size and is_gap.mean() > (_MOST_IMPUTED if recipe.imputes else _MOST_LEFT_MISSING))


def flow_of(training: Training, recipe: Recipe) -> dict[Step, int]:
    """From the file to the people of the first set."""
    people = training.sets.completed(0)
    trains, left_out = leave_out(people.size, recipe.unusable_people(people, training.context))
    lost = {step: int(rows.sum()) for step, rows in left_out.items()}
    return training.split.flow | lost | {Step(Stage.TRAINED_ON): int(trains.sum())}


def refuse_telling_levels(people: TrainingData, context: FitContext) -> None:
    """A label and its coefficient would go into the model file, and tell what became of those few."""
    categories = [context.strata] if context.strata else []
    for predictor in context.predictors:
        if predictor.variable and predictor.variable.levels and predictor.variable.name not in known_variables():
            categories.append(predictor.variable)
    for variable in categories:
        levels, counts = np.unique(people.values[variable.name], return_counts=True)
        if rare := [variable.spell(level) for level in levels[(counts < SMALLEST_GROUP) & ~np.isnan(levels)]]:
            raise InputError(
                f"Fewer than {SMALLEST_GROUP} training people have {variable.name} = {listed(rare, 'or')}, so the "
                "model could reveal their outcomes. Merge such categories, or leave them out with --where."
            )


def require_follow_up(people: TrainingData, flow: dict[Step, int], task: Task) -> None:
    horizon = task.context.design.horizon
    if not people.size:
        steps = "; ".join(f"{step} ({count:,})" for step, count in flow.items() if count)
        raise InputError(f"Nobody is left to train on: {steps}. Widen --where, or name other predictors.")
    if task.outcome is None:
        return
    if not people.follow_up.reaches(horizon):
        raise InputError(
            f"Too few are followed for {years(horizon)} to give a risk that far. "
            f"Give a --horizon of {people.follow_up.longest_horizon():g} or less."
        )
    if people.is_case.any() and not people.cases_within(horizon):
        raise InputError(f"There are no events within {years(horizon)}. Give a longer --horizon.")
    if people.is_case.all():
        raise InputError("Everyone whose outcome is known had the event. Give the others a 0, not an empty cell.")
