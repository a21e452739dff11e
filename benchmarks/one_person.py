"""Time every bundled model on one person, once everything is loaded."""

import statistics
import timeit

import polars as pl

import lungrisk
from lungrisk.api.options import chosen_models, chosen_rules
from lungrisk.files.table import Table
from lungrisk.models.application import Scorer
from lungrisk.models.catalogue import known_variables
from lungrisk.scoring.planning import make_plan
from lungrisk.scoring.request import Request

PERSON = {
    "age": 62,
    "sex": "male",
    "height": 178,
    "smoking_status": "current",
    "cigarettes_per_day": 20,
    "smoking_years": 40,
    "assessment_year": 2026,
}


def main() -> None:
    models = [facts["id"] for facts in lungrisk.list_models() if facts["available"] and facts["id"] != "owl"]
    given = {name: variable.reference for name, variable in known_variables().items() if variable.reference}
    frame = pl.DataFrame([{name: int(text) if text.isdecimal() else text for name, text in given.items()} | PERSON])
    # Making the plan fails unless every model can score this person.
    plan = make_plan(
        Table(frame.lazy(), "person"), Request(models=chosen_models(models), rules=chosen_rules(None))
    ).plan
    person = plan.prepare(frame).people
    calls = {
        "the models, with their limits and notes": lambda: list(map(Scorer(person).apply, plan.models)),
        "the same after reading, checks and derivation, and then a rule": lambda: plan.score(frame),
        "a whole call of `lungrisk.score`, which also plans and builds the frame": lambda: lungrisk.score(
            frame, models=models
        ),
    }
    print(f"| one person, {len(models)} models | milliseconds |\n|---|--:|")
    for name, call in calls.items():
        print(f"| {name} | {1000 * statistics.median(timeit.repeat(call, number=1, repeat=101)):.1f} |")


if __name__ == "__main__":
    main()
