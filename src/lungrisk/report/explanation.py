"""`--explain`: one person's decision in words."""

from lungrisk.files.table import Table
from lungrisk.selection.selector import Selector


def explanation_of(person_id: str, table: Table, selector: Selector) -> str:
    raise NotImplementedError
