"""The records from which `select` learns its chances."""

from lungrisk.api.opening import Data, Reading
from lungrisk.files.table import Table
from lungrisk.scoring.request import Request
from lungrisk.selection.chances import ChanceModel
from lungrisk.selection.selector import Selector


def chance_model_for(
    chances: "bool | Data", table: Table, selector: Selector, request: Request, reading: Reading
) -> ChanceModel | None:
    if chances is False:
        return None
    return ChanceModel.learnt_from(table, selector)
