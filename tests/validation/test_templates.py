"""A misspelt name is found in the templates' syntax trees, so in branches that no run of the tests reaches too."""

import re

import pytest
from jinja2 import nodes

import lungrisk.api.planning
import lungrisk.api.validation  # noqa: F401 (they declare the tables)
from lungrisk.report.formats import UNROUNDED
from lungrisk.report.page import PAGE_NAMES
from lungrisk.report.templating import templates
from lungrisk.results.metric import UnknownName
from lungrisk.results.table import NO_ROW, table_named

ENVIRONMENT = templates()
SOURCES = {name: ENVIRONMENT.loader.get_source(ENVIRONMENT, name)[0] for name in ENVIRONMENT.list_templates("html")}
OF_VALIDATE = sorted(name for name in SOURCES if not name.startswith(("develop", "plan", "select", "sites_report")))
KNOWN = {**ENVIRONMENT.globals, **PAGE_NAMES, "formatter": UNROUNDED}
# What `report_files` passes, and Jinja's own.
PASSED = {"study", "design", "run", "sections", "comparisons", "has_range_check", "has_calibration", "styles"}
PASSED |= {"rule_names", "figure_numbers", "table_numbers", "pooled_sections", "parts", "sites", "loop", "caller"}
PASSED |= {"horizon_notices", "horizons_plot"}


def is_text(node):
    return isinstance(node, nodes.Const) and isinstance(node.value, str)


def check_attributes(tree):
    """Such as `Metric.auc`, `Table.ranking` and `FigureKind.AUC`."""
    for node in tree.find_all(nodes.Getattr):
        if isinstance(node.node, nodes.Name) and node.node.name in KNOWN:
            owner = KNOWN[node.node.name]
            if not hasattr(owner, node.attr):
                if not hasattr(owner, "__getitem__") or isinstance(owner, type):
                    raise UnknownName(f"{node.node.name} has no {node.attr}")
                owner[node.attr]


def tables_in(tree):
    attributes = (node for node in tree.find_all(nodes.Getattr) if isinstance(node.node, nodes.Name))
    return [table_named(node.attr) for node in attributes if node.node.name == "Table"]


@pytest.fixture(scope="module")
def trees():
    return {name: ENVIRONMENT.parse(source) for name, source in SOURCES.items()}


@pytest.mark.parametrize("name", SOURCES)
def test_every_metric_table_and_figure_is_declared(trees, name):
    check_attributes(trees[name])


def test_auc_cannot_be_misspelt_anywhere_unnoticed():
    places = [(source, match) for source in SOURCES.values() for match in re.finditer(r"auc|(?<=\.)AUC", source)]
    assert len(places) > 20
    for source, match in places:
        misspelt = source[: match.start()] + match[0][::-1] + source[match.end() :]
        with pytest.raises(UnknownName):
            check_attributes(ENVIRONMENT.parse(misspelt))


def test_every_detail_is_declared(trees):
    tables = [table for tree in trees.values() for table in tables_in(tree)]
    details = {detail for table in tables for detail in (*table.keys, *table.extras)}
    for name in OF_VALIDATE:
        for node in trees[name].find_all(nodes.Getattr):
            if isinstance(node.node, nodes.Getattr) and node.node.attr == "details":
                assert node.attr in details, name
        for call in trees[name].find_all(nodes.Call):
            if isinstance(call.node, nodes.Getattr) and call.node.attr in ("row", "rows"):
                (table,) = tables_in(call)
                table.where([], dict.fromkeys(keyword.key for keyword in call.kwargs))


def test_every_variable_is_given_or_set(trees):
    names = [node for name in OF_VALIDATE for node in trees[name].find_all(nodes.Name)]
    macros = {macro.name for name in OF_VALIDATE for macro in trees[name].find_all(nodes.Macro)}
    assigned = {node.name for node in names if node.ctx != "load"}
    assert {node.name for node in names} - assigned - macros - KNOWN.keys() - PASSED == set()


@pytest.mark.parametrize("name", OF_VALIDATE)
def test_nothing_could_swallow_a_misspelling(trees, name):
    tree = trees[name]
    forgiving = {"defined", "undefined", "none", "default", "d", "get"}
    used = {node.name for node in tree.find_all((nodes.Test, nodes.Filter))}
    used |= {node.key for node in tree.find_all(nodes.Keyword)}
    used |= {node.attr for node in tree.find_all(nodes.Getattr)}
    used |= {argument.value for node in tree.find_all(nodes.Filter) for argument in node.args if is_text(argument)}
    assert not used & forgiving

    # A name in quotes would escape the checks above.
    keys = [node.arg for node in tree.find_all(nodes.Getitem)]
    keys += [node.expr for node in tree.find_all(nodes.Compare)]
    for call in tree.find_all(nodes.Call):
        if isinstance(call.node, nodes.Getattr) and call.node.attr in ("has", "number", "with_limits", "p", "cell"):
            keys += call.args
    assert [key.value for key in keys if is_text(key)] == []


@pytest.mark.parametrize("expression", ["Metric.acu", "Table.rankng", "row.acu", "row['acu']"])
def test_a_misspelling_raises_even_where_jinja_would_forgive_it(expression):
    with pytest.raises(UnknownName):
        ENVIRONMENT.from_string(f"{{{{ {expression}|default('') }}}}").render(row=NO_ROW)
