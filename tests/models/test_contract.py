"""What every model must do. A new one is covered as soon as it is declared."""

import pickle

import numpy as np
import polars as pl
import pytest
from examples import golden

import lungrisk
from lungrisk.models.application import Scorer
from lungrisk.models.catalogue import at_usual_horizon, known_variables, published_models
from lungrisk.people.batch import People

AMOUNTS = ("cigarettes_per_day", "smoking_years", "pack_years")
pytestmark = pytest.mark.parametrize(
    "model", [it.id for it in published_models().values() if it.evidence != "not public"], indirect=True
)


def rows_for(model):
    borrowed = "hunt" if model.id == "hunt_reduced" else "tsce_cps_death" if model.is_unverified else model.id
    return golden(borrowed).drop("id").head(300)


def results(model, rows, horizon=None):
    name = model.id if horizon is None else f"{model.id}@{horizon:g}"
    return lungrisk.score(rows, models=name, criteria=[]).to_series(0).to_numpy()


def complete_people(model):
    """Every input as a number, so that one can be blanked without another giving it back."""
    rows = rows_for(model)
    rows = lungrisk.score(rows, models=model.id, criteria=[], keep=model.inputs).select(model.inputs)
    read = {name: known_variables()[name].read for name in model.inputs}
    return {it.name: np.array([read[it.name](str(cell)) if cell is not None else np.nan for cell in it]) for it in rows}


def applied(model, values):
    return Scorer(People(len(values["age"]), values)).apply(at_usual_horizon(model, None))


def test_a_row_alone_equals_the_row_in_any_batch(model):
    rows = rows_for(model)
    together = results(model, rows)
    order = np.random.default_rng(1).integers(rows.height, size=17_000)
    assert np.array_equal(results(model, rows[order]), together[order])
    assert [results(model, rows[place])[0] for place in range(8)] == list(together[:8])


def test_results_lie_in_range_and_do_not_fall_as_the_horizon_grows(model):
    horizons = [
        years for years in (0.5, 1, 2, 3, 4, 4.5, 5, 6, 7, 8, 8.7, 9, 10, 16, 50) if model.horizons.supports(years)
    ]
    by_horizon = np.array([results(model, rows_for(model), years) for years in horizons])
    low, high = {"score": (-np.inf, np.inf), "days": (0, 3650)}.get(model.scale.suffix, (0, 1))
    assert ((by_horizon >= low) & (by_horizon <= high)).all()
    assert (np.diff(by_horizon, axis=0) >= 0).all()


def test_a_missing_input_empties_the_results_that_need_it_and_changes_no_other(model):
    values = complete_people(model)
    whole = applied(model, values).values
    assert not np.isnan(whole).any()
    for name in model.inputs:
        blanked = applied(model, values | {name: np.full(whole.size, np.nan)})
        empty = np.isnan(blanked.values)
        if model.id == "owl" and (name in ("bmi", "education") or known_variables()[name].kind == "flag"):
            assert not empty.any()
            assert any(str(note).startswith(f"{name} unknown") and rows.all() for note, rows in blanked.notes)
            continue
        missing = [rows for reason, rows in blanked.reasons if str(reason) == f"{name} missing"]
        explained = np.any([empty & False, *missing], 0)
        assert np.array_equal(empty, explained), name
        assert np.array_equal(blanked.values[~empty], whole[~empty]), name


def test_an_input_is_asked_only_of_those_whose_result_it_can_change(model):
    """Judged for each group of sex and smoking status, since a single person may lie on a flat stretch."""
    values = complete_people(model)
    whole, random = applied(model, values).values, np.random.default_rng(2)
    group = 3 * values.get("sex", 0) + values.get("smoking_status", 0) + np.zeros(whole.size)
    for name in set(model.inputs) - {"age", "sex", "smoking_status", "quit_years", *model.may_be_unknown}:
        asked = np.isnan(applied(model, values | {name: np.full(whole.size, np.nan)}).values)
        known = values[name][~np.isnan(values[name])]
        moved = np.any(
            [applied(model, values | {name: random.choice(known, whole.size)}).values != whole for _ in range(9)], 0
        )
        # A never-smoker's amounts are always known: they are 0.
        askable = asked & ~((values.get("smoking_status", 1) == 0) & (values[name] == 0) & (name in AMOUNTS))
        assert set(group[askable]) <= set(group[moved]), name


def test_extreme_but_allowed_values_give_a_result_or_a_reason(model):
    random, rows = np.random.default_rng(3), rows_for(model)
    for name in set(model.inputs) & set(rows.columns):
        variable = known_variables()[name]
        if variable.kind == "number":
            extreme = pl.Series(random.choice([variable.low, variable.high], rows.height))
            rows = rows.with_columns(
                pl.when(pl.Series(random.random(rows.height) < 0.15)).then(extreme).otherwise(name).alias(name)
            )
    result, note = lungrisk.score(rows, models=model.id, criteria=[])
    assert note.filter(result.is_null()).null_count() == 0
    assert result.drop_nulls().is_finite().all()


def test_the_declaration_is_complete_and_can_be_sent_to_another_process(model):
    assert all((model.citation, model.population, model.terms, model.provenance))
    assert all(model.horizons.supports(threshold.horizon) for threshold in model.thresholds)
    assert set(model.needed_by) <= set(model.inputs)
    values = complete_people(model)
    there = pickle.loads(pickle.dumps(model.ready()))
    assert np.array_equal(applied(there, values).values, applied(model, values).values)
