"""Each person's place in the queue, against a plain sort."""

import numpy as np
import pytest
from examples import people

import lungrisk
from lungrisk.files import table
from lungrisk.selection.capacity import Queue, queue_keys

RULE = "mine: age >= 55 AND plcom2012 >= 0.001"


@pytest.mark.parametrize("batch_rows", [7, 1000])
@pytest.mark.parametrize("capacity", [1, 12, 100])
def test_ranks_follow_risk_and_then_the_row_and_the_first_get_the_places(monkeypatch, batch_rows, capacity):
    # Risk rises with age, and many share an age. Those of 54 do not qualify.
    ages = np.random.default_rng(1).integers(54, 60, 40).tolist()
    rows = people(*({"age": age, "deceased": int(row % 9 == 0)} for row, age in enumerate(ages)))
    queue = sorted((row for row, age in enumerate(ages) if age >= 55 and row % 9), key=lambda row: -ages[row])
    expected = [queue.index(row) + 1 if row in queue else None for row in range(40)]
    monkeypatch.setattr(table, "BATCH_ROWS", batch_rows)
    decided = lungrisk.select(rows, criteria=RULE, capacity=capacity)
    assert decided["rank"].to_list() == expected
    assert (decided["decision"] == "invite").to_list() == [rank is not None and rank <= capacity for rank in expected]


def test_someone_asked_only_for_a_place_has_a_rank_and_someone_who_may_not_qualify_has_none():
    rows = people({"age": 55}, {"age": 62, "copd": None}, {"age": None}, {"age": 64})
    decided = lungrisk.select(rows, criteria=RULE, capacity=1)
    assert decided.select("decision", "rank").rows() == [("wait", 3), ("ask", 2), ("ask", None), ("invite", 1)]


def test_there_is_no_rank_without_a_capacity_and_an_empty_one_if_nobody_qualifies():
    assert "rank" not in lungrisk.select(people({}), criteria=RULE).columns
    assert lungrisk.select(people({"age": 54}), criteria=RULE, capacity=1)["rank"].to_list() == [None]


def test_rows_may_be_as_far_apart_as_on_spark_and_a_priority_may_be_unknown():
    rows = np.array([0, 1, 2**33, 2**33 + 1, 2**50, 2**50 + 1])
    priorities = np.array([-np.inf, 1, 2, -np.inf, 1, 1])
    queue = Queue.of([queue_keys(priorities[3:], rows[3:]), queue_keys(priorities[:3], rows[:3])])
    assert queue.ranks(priorities, rows).tolist() == [5, 2, 1, 6, 3, 4]
    assert queue.cutoff(3).admits(priorities, rows).tolist() == [False, True, True, False, True, False]
