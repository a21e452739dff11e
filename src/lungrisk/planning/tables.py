"""The tables of a plan. In their rows, `model` is a strategy's name and `versus` the one it is compared with."""

from lungrisk.results.table import Holds, ResultTable

_PREFIX = "plan_"

FLOW = ResultTable("plan_flow", Holds.PEOPLE, keys=("step",), is_of_first_set=True)
# The size of the population, and of each group in it. A gap is measured from the largest group of a grouping.
POPULATION = ResultTable("plan_population", keys=("grouping",), extras=("is_largest",))
STRATEGIES = ResultTable("plan_strategies")
DIFFERENCES = ResultTable("plan_differences")
WORKLOAD = ResultTable("plan_workload")
COSTS = ResultTable("plan_costs")
EQUITY = ResultTable("plan_equity", keys=("grouping",))
FRONTIER = ResultTable("plan_frontier", Holds.CURVES, keys=("frontier",), extras=("status", "twin"))


def file_name(table: ResultTable) -> str:
    """Other jobs have tables of some of these names."""
    return table.name.removeprefix(_PREFIX)
