"""The names that the manual shows. Programs rely on them, so one goes only with an upgrade step in the changelog."""

import inspect
import re
from collections import Counter
from dataclasses import fields
from pathlib import Path

import pytest

import lungrisk
import lungrisk.spark
from lungrisk import stats
from lungrisk.api.opening import Reading
from lungrisk.cli import main

VERBS = """
    check demo develop extract impute plan plot_models pool read recalibrate risk run score select simulate validate
"""
CATALOGUES = "install_model list_codes list_criteria list_layouts list_models"
CLASSES = "Check Development Planning Pooling Risk StudyRuns Validation InputError LungriskError UsageError"
STATISTICS = """
    Outcome Survey auc harrell_c difference pr_auc royston_d r2_of_d capture_curve expected_to_observed
    relative_improvement calibration smooth_calibration brier risk_groups calibration_groups hosmer_lemeshow
    incidence_over_time log_rank risk_ratio accuracy number_selected share_selected match_number match_sensitivity
    sensitivity_difference number_difference mcnemar compare_counts mann_whitney net_benefit net_benefit_of_selection
    average_net_benefit better_range needless_per_case cox pool rubin bootstrap with_percentiles permutation_test
"""
COMMANDS = """
    check codes criteria demo develop extract impute layouts models plan pool recalibrate risk run score select
    serve simulate validate
"""


def test_the_library_offers_exactly_these_names():
    assert set(lungrisk.__all__) == {*f"{VERBS} {CATALOGUES} {CLASSES}".split(), "stats", "__version__"}
    assert all(getattr(lungrisk, name) for name in lungrisk.__all__)


def test_every_documented_statistic_is_offered():
    assert [
        name for name in STATISTICS.split() if name not in stats.__all__ or not callable(getattr(stats, name))
    ] == []


def test_the_command_line_has_exactly_these_commands():
    assert sorted(main.list_commands(None)) == COMMANDS.split()


@pytest.mark.parametrize(
    "verb", ["extract", "check", "score", "select", "impute", "validate", "pool", "plan", "develop", "recalibrate"]
)
def test_a_verb_names_each_option_of_its_command(verb):
    parameters = inspect.signature(getattr(lungrisk, verb)).parameters
    named = {name for name in parameters if not name.startswith("on_")}
    assert named == {option.name for option in main.commands[verb].params}


@pytest.mark.parametrize("verb", ["read", "plot_models", "check", "score", "select", "impute", "validate", "develop"])
def test_a_verb_that_reads_people_takes_every_option_for_reading(verb):
    parameters = inspect.signature(getattr(lungrisk, verb)).parameters
    assert {field.name for field in fields(Reading)} <= parameters.keys()
    assert all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values())


@pytest.mark.parametrize("verb", ["score", "select", "validate"])
def test_a_verb_on_spark_lacks_only_the_options_about_files_and_the_terminal(verb):
    local, on_spark = (inspect.signature(getattr(door, verb)).parameters for door in (lungrisk, lungrisk.spark))
    lacking = {"sheet", "separator", "encoding", "output", "report", "by", "min_cell", "on_progress"}
    lacking |= {"call_sheet", "explain"}
    assert set(local) - set(on_spark) <= lacking
    assert {name: local[name].default for name in on_spark} == {name: on_spark[name].default for name in on_spark}


def test_no_two_classes_share_a_name():
    source = "\n".join(path.read_text(encoding="utf-8") for path in Path(lungrisk.__file__).parent.rglob("*.py"))
    uses = Counter(re.findall(r"^class _?(\w+)", source, re.MULTILINE))
    assert uses["Planning"] == 1
    assert [name for name, times in uses.items() if times > 1] == []
