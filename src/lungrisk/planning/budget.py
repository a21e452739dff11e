"""The memory of a plan. The numbers are bytes a person."""

from lungrisk.cohorts.budget import Budget, Headcount
from lungrisk.cohorts.gather import Gathering
from lungrisk.validation.budget import imputing_bytes

_EVERYONE, _MEMBER, _MEMBER_A_STRATEGY = 40, 380, 4


def plan_budget(asked: Gathering, *, strategies: int) -> Budget:
    def working_bytes(headcount: Headcount) -> float:
        of_members = headcount.smokers * (_MEMBER + _MEMBER_A_STRATEGY * strategies)
        return imputing_bytes(asked, headcount) + _EVERYONE * headcount.people + of_members

    return Budget(working_bytes, "Compare fewer strategies")
