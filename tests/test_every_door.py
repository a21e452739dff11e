"""The same people get the same risks, notes, answers, decisions and default models through every door."""

import io
import json

import pandas as pd
import polars as pl
import pytest
from doors import as_frame, made_up_people
from starlette.testclient import TestClient
from workbench_files import downloaded

import lungrisk
from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue

RULE = "nhs_england"
DECISION_COLUMNS = ("decision", "reason", "ask_about", "depends_on_assumption", "eligible_in_years")


@pytest.fixture(scope="module")
def client():
    return TestClient(create_app(ServerCatalogue.of()), base_url="http://localhost:8000")


def as_arguments(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value is not None]


def from_csv(text, like):
    return pl.read_csv(io.StringIO(text), schema_overrides=like.schema)


def from_pandas(frame):
    if "review_on" in frame:
        frame = frame.assign(review_on=frame["review_on"].dt.date)
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def without_ids(row):
    return {name: value for name, value in row.items() if name != "id"}


@pytest.mark.parametrize("seed", range(4))
def test_the_same_people_get_the_same_results_through_every_door(seed, run, client, tmp_path):
    records, options = made_up_people(seed)
    frame = as_frame(records)
    frame.write_csv(tmp_path / "people.csv")
    # No model is named, so each door also chooses the default models.
    scored = lungrisk.score(frame, criteria=RULE, **options)
    decided = lungrisk.select(frame, criteria=RULE, models="lcrat", **options)

    assert from_pandas(lungrisk.score(pd.DataFrame(records), criteria=RULE, **options)) == scored.to_dicts()
    in_pandas = lungrisk.select(pd.DataFrame(records), criteria=RULE, models="lcrat", **options)
    assert from_pandas(in_pandas) == decided.to_dicts()

    arguments = ["people.csv", "-c", RULE, *as_arguments(options)]
    assert from_csv(run("score", *arguments).stdout, scored).to_dicts() == scored.to_dicts()
    assert from_csv(run("select", *arguments, "-m", "lcrat").stdout, decided).to_dicts() == decided.to_dicts()

    assume = [options["assume"]] if options["assume"] else []
    request = {"people": records, "criteria": [RULE], "assume": assume, "as_of": options["as_of"]}
    assert client.post("/api/score", json=request).json()["results"] == scored.to_dicts()

    content = (tmp_path / "people.csv").read_bytes()
    fields = {"rule": RULE, "assume": assume, "as_of": options["as_of"] or ""}
    on_the_page = from_csv(downloaded(client, "csv", content, name="people.csv", **fields).decode(), decided)
    results = [name for name in decided.columns if not name.startswith("lcrat") and name != "records_note"]
    # The page puts a variable's name into plain words, and leaves the rest of a reason as it is.
    for on_page, reason in zip(on_the_page["reason"], decided["reason"], strict=True):
        assert on_page == reason or ("_" in reason and on_page.count(";") == reason.count(";"))
    results.remove("reason")
    beside_own = [f"lungrisk_{name}" if f"lungrisk_{name}" in on_the_page else name for name in results]
    assert on_the_page.select(beside_own).rows() == decided.select(results).rows()

    check_one_at_a_time(run, records, options, scored, decided)


def check_one_at_a_time(run, records, options, scored, decided):
    faults = lungrisk.read(as_frame(records), as_of=options["as_of"])["check_note"]
    # A result's column is the model's id and then its horizon or its scale.
    models = [column.rpartition("_")[0] for column, kind in scored.schema.items() if kind == pl.Float64]
    compared = 0
    for record, scores, decision, fault in zip(records, scored.to_dicts(), decided.to_dicts(), faults, strict=True):
        if fault and not all(text.startswith(("lung_cancer_date", "death_date")) for text in fault.split("; ")):
            # A file has the fault noted, and one person has it refused, unless it is in a date that excludes them.
            with pytest.raises(lungrisk.InputError, match="cannot all be right"):
                lungrisk.risk(record, **options)
            continue
        person = lungrisk.risk(record, models=[*models, "lcrat"], criteria=RULE, **options)
        expected = without_ids(scores) | {name: decision[name] for name in decision if name.startswith("lcrat")}
        expected |= {name: value for name, value in decision.items() if name.endswith(("_low", "_high"))}
        expected |= {f"{RULE}_{name}": decision[name] for name in DECISION_COLUMNS}
        assert {name: person[name] for name in expected} == expected
        compared += 1
        if compared == 1:
            typed = {name: "" if value is None else value for name, value in without_ids(record).items()}
            alone = json.loads(run("risk", *as_arguments(typed | options), "-c", RULE, "--json").stdout)
            (in_a_file,) = lungrisk.score(as_frame([record]), criteria=RULE, **options).to_dicts()
            bounds_and_decisions = ("_low", "_high", *DECISION_COLUMNS)
            assert {name: alone[name] for name in alone if not name.endswith(bounds_and_decisions)} == without_ids(
                in_a_file
            )
    assert compared >= 4
