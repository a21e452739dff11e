"""Two executors on loopback must give what one process gives. `make test-spark` runs these."""

import os
import re
import sys
from pathlib import Path

import polars as pl
import pyspark
import pytest
from doors import as_frame, made_up_people
from examples import GOLDEN
from polars.testing import assert_frame_equal
from pyspark.sql import SparkSession

import lungrisk
import lungrisk.spark

pytestmark = pytest.mark.filterwarnings("default")
MODEL_FILE = GOLDEN.parent / "models/format_1/trees.json"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    home = Path(pyspark.__file__).parent
    (core,) = home.glob("jars/spark-core_*")
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_SCALA_VERSION=re.search(r"_([\d.]+)-", core.name)[1],
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="localhost",
        SPARK_LOCAL_DIRS=str(tmp_path_factory.mktemp("spark")),
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.sql.session.timeZone": "UTC"}
    with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate() as session:
        yield session


@pytest.fixture(scope="module")
def people():
    """More than the first rows, from which the plan is made."""
    rows = lungrisk.simulate("plco", 24_000)
    return rows.with_columns(pl.Series("site.name", ["north", "south", None] * 8000), sampling=1 + pl.col("age") % 3)


@pytest.fixture(scope="module")
def spread(spark, people):
    def spread(rows):
        return spark.createDataFrame(rows.to_arrow(compat_level=pl.CompatLevel.oldest()))

    return spread


def local(frame):
    return pl.DataFrame(frame.toArrow())


def test_there_are_two_executors_and_several_partitions(spark, spread, people):
    assert spread(people).rdd.getNumPartitions() > 1
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "models": ["bach@5", MODEL_FILE],
            "criteria": "mine: \"site.name\" = 'north' AND lcrat > 0.01",
            "assume": "reference",
        },
        {"models": "plcom2012", "benefits": True, "where": "age >= 60", "keep": ["site.name", "pack_years", "sex"]},
    ],
)
def test_scores_are_the_local_ones(spread, people, options):
    found = lungrisk.spark.score(spread(people), **options)
    assert_frame_equal(local(found), lungrisk.score(people, **options), check_exact=True)


@pytest.mark.parametrize("seed", range(4))
def test_the_people_of_every_other_door_get_the_same_results(spread, seed):
    records, options = made_up_people(seed)
    rows = as_frame(records)
    for on_the_cluster, here in ((lungrisk.spark.score, lungrisk.score), (lungrisk.spark.select, lungrisk.select)):
        results = local(on_the_cluster(spread(rows), criteria="nhs_england", **options))
        assert_frame_equal(results, here(rows, criteria="nhs_england", **options), check_exact=True)


def test_layouts_by_name_and_by_position(spread, people, tmp_path):
    coded = people.with_columns(gender=pl.col("sex").replace({"male": "1", "female": "2"})).drop("sex")
    (tmp_path / "ours.toml").write_text('[columns]\nsex = { from = "gender", codes = { 1 = "male", 2 = "female" } }')
    positional = pl.read_csv(GOLDEN / "lcmodels_format.lcrisks.csv").select(pl.exclude("^expected.*$", "id"))
    for rows, layout in ((coded, tmp_path / "ours.toml"), (positional, "lcrisks")):
        options = {"layout": layout, "models": "lcrat", "assume": "reference"}
        assert_frame_equal(local(lungrisk.spark.score(spread(rows), **options)), lungrisk.score(rows, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"criteria": "nhs_england"},
        {"criteria": "nlst", "models": "pittsburgh", "capacity": 3000},
        {"criteria": "ours: nhs_england AND age < 72", "exclude": ["thin: bmi < 22"], "capacity": 300},
    ],
)
def test_decisions_are_the_local_ones_even_among_ties(spread, people, options):
    found = lungrisk.spark.select(spread(people), **options)
    assert_frame_equal(local(found), lungrisk.select(people, **options), check_exact=True)


def test_a_second_year_is_the_local_one(spread, people):
    options = {"criteria": "nhs_england", "as_of": "2026-04-01", "capacity": 300}
    first = lungrisk.select(people, **options)
    asked = first.filter(pl.col("decision") == "ask").select("id").head(200)
    answers = asked.with_columns(cigarettes_per_day=25, asbestos=0, opted_out=pl.int_range(pl.len()) % 2)
    options |= {"update": answers, "exclude": "opted out: opted_out", "since": first}
    options |= {"assume": "reference", "chances": True}
    expected = lungrisk.select(people, **options)
    assert expected["answers_used"].count() == 200
    assert_frame_equal(local(lungrisk.spark.select(spread(people), **options)), expected, check_exact=True)


def test_a_study_with_gaps_and_weights_is_the_local_one(spread, people):
    options = {"models": "plcom2012,pittsburgh", "outcome": "lung_cancer", "imputations": 2, "weights": "sampling"}
    found, expected = lungrisk.spark.validate(spread(people), **options), lungrisk.validate(people, **options)
    assert_frame_equal(found.results, expected.results, check_exact=True)
    assert_frame_equal(found.tables["coverage"], expected.tables["coverage"])


def test_faults_are_named_as_they_are_locally(spread, people):
    with pytest.raises(lungrisk.InputError, match="negative weights"):
        lungrisk.spark.validate(spread(people.with_columns(sampling=-pl.col("sampling"))), weights="sampling")
    coded_late = people.with_columns(copd=pl.col("copd") + (pl.int_range(pl.len()) > 20_000))
    for verb in (lungrisk.spark.score, lungrisk.spark.select):
        with pytest.raises(lungrisk.InputError, match="Column copd is wrong"):
            verb(spread(coded_late), criteria="nlst", models="plcom2012")
    with pytest.raises(lungrisk.InputError, match="--where keeps nobody"):
        lungrisk.spark.select(spread(people.head()), criteria="nlst", where="age > 110")
    with pytest.raises(lungrisk.UsageError, match="Join it in Spark"):
        lungrisk.spark.score(spread(people.head()), join=people)
    with pytest.raises(lungrisk.UsageError, match="takes a Spark DataFrame"):
        lungrisk.spark.score(people)


def test_the_manuals_example(spark, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.write_parquet("records.parquet")
    page = (GOLDEN.parents[1] / "docs/how-to/spark.md").read_text(encoding="utf-8")
    lungrisk.simulate(n=300, records=True, parquet=True, output="practice")
    for example in re.findall("```python\n(.*?)```", page, re.DOTALL):
        exec(example, {"spark": spark, "folder": tmp_path, "lungrisk": lungrisk})
    assert pl.read_parquet("people/*.parquet").height == 300
    assert pl.read_parquet("decisions/*.parquet").height == people.height
    assert Path("report/report.html").is_file()


@pytest.mark.parametrize("zone", ["Europe/London", "Australia/Sydney", "+02:00"])
def test_a_timestamp_keeps_the_day_that_spark_shows(spark, zone):
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        born = spark.sql("SELECT TIMESTAMP '1976-07-01 00:00:00' AS birth_date, 'current' AS smoking_status")
        options = {"models": [], "criteria": "uspstf2021", "as_of": "2026-06-30", "keep": ["age", "birth_date"]}
        found = lungrisk.spark.score(born, **options).selectExpr("age", "string(birth_date)")
        assert tuple(found.first()) == (49, "1976-07-01 00:00:00")
        # The same instant, in a session that has lost its zone.
        stored = born.localCheckpoint()
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    with pytest.raises(lungrisk.InputError, match="may be a day early"):
        lungrisk.spark.score(stored, **options)


def golden_pair():
    folder = GOLDEN.parent / "records/golden"
    return tuple(pl.read_csv(folder / f"{name}.csv", infer_schema=False) for name in ("patients", "events"))


def assert_extracts_alike(spread, patients, events, **options):
    on_the_cluster = lungrisk.spark.extract(spread(patients), events=[*map(spread, events)], **options)
    expected = lungrisk.extract(patients, events=events, **options)
    assert_frame_equal(local(on_the_cluster), expected, check_exact=True)
    return expected


def test_the_golden_records_are_extracted_as_they_are_locally(spread):
    """With so few people, a bucket lacks some of the systems."""
    patients, events = golden_pair()
    assert_extracts_alike(spread, patients, [events], as_of="2026-04-01", censor_date="2030-12-31")


def test_a_practice_is_extracted_as_it_is_locally_whatever_its_types(spread, tmp_path):
    lungrisk.simulate(n=1500, records=True, parquet=True, output=tmp_path / "practice")
    patients, events = (pl.read_parquet(tmp_path / f"practice/{name}.parquet") for name in ("patients", "events"))
    # Spark spells a double of this size with an exponent.
    numbers = dict(zip(patients["id"], range(10**10, 10**11), strict=False))
    number = pl.col("id").replace_strict(numbers, default=1)
    patients = patients.with_columns(number, pl.lit("north").alias("site.name")).reverse()
    events = events.with_columns(number)
    half = events.height // 2
    as_floats = events[:half].with_columns(pl.col("id").cast(pl.Float64))
    day_first = pl.col("date").cast(pl.String).str.replace(r"(\d{4})-(\d\d)-(\d\d)", "$3/$2/$1")
    as_text = events[half:].with_columns(id=pl.format(" {}", "id"), date=day_first)
    options = {"as_of": "2026-04-01", "censor_date": "2031-01-01", "lung_cancer_years": 5, "leave_empty": "asbestos"}
    people = assert_extracts_alike(spread, patients, [as_floats, as_text], **options)
    assert people["smoking_status"].count() > 1000


def test_the_order_of_dates_and_the_warnings_are_those_of_all_the_events(spread, caplog):
    """Only one person's date shows that the day comes first, and only one has a code of a disease."""
    patients = pl.DataFrame({"id": range(40), "birth_date": "1960-01-01"})
    bmis = pl.DataFrame({"id": range(40), "date": "04/03/2026", "system": "loinc", "code": "39156-5", "value": 31})
    others = [(0, "25/01/2020", "icd10", "J44.9", None), (1, "01/01/2020", "ours", "X1", None)]
    events = pl.concat([bmis, pl.DataFrame(others, bmis.schema, orient="row")])
    people = assert_extracts_alike(spread, patients, [events], as_of="2026-04-01")
    assert people["copd"].to_list()[:3] == [1, 0, 0]
    assert people["bmi"].count() == 40
    # Once from each run.
    assert caplog.text.count("system of 1 event: ours") == 2


def test_faults_in_records_are_named_as_they_are_locally(spread):
    patients, events = golden_pair()
    spoilt = events.with_columns(
        code=pl.when(pl.int_range(pl.len()) == 80).then(pl.lit("1.09248E+15")).otherwise("code")
    )
    without_zeros = (patients.filter(pl.col("id") != "7"), events.with_columns(pl.col("id").replace("007", "7")))
    for pair in ((pl.concat([patients, patients[3]]), events), (patients, spoilt), without_zeros):
        with pytest.raises(lungrisk.InputError) as here:
            lungrisk.extract(pair[0], events=pair[1], as_of="2026-04-01")
        with pytest.raises(lungrisk.InputError, match=re.escape(str(here.value))):
            lungrisk.spark.extract(spread(pair[0]), events=spread(pair[1]), as_of="2026-04-01")
    with pytest.raises(lungrisk.UsageError, match="index date"):
        lungrisk.spark.extract(spread(patients), events=spread(events))
    with pytest.raises(lungrisk.UsageError, match="takes a Spark DataFrame"):
        lungrisk.spark.extract(spread(patients), events=events, as_of="2026-04-01")
