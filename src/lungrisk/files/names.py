"""Find a table's columns by name, whatever the case, the spacing or the exporting program."""

import re
from collections.abc import Iterable

from lungrisk.errors import InputError, UsageError
from lungrisk.files.table import Table
from lungrisk.people.variable import plain_name
from lungrisk.wording import suggestion

_UKB_FIELDS = (
    # 20116-0.0, f.20116.0.0, n_20116_0_0, X20116.0.0 and the like.
    re.compile(r"(?:.*[^\d.])?(\d+)[_.](\d+)[_.](\d+)"),
    re.compile(r"(?:participant_)?p(\d+)(?:_i(\d+))?(?:_a(\d+))?"),
)


def _ukb_key(key: str) -> str:
    """UK Biobank's field, instance and place in an array, as in f20116_0_0."""
    for spelling in _UKB_FIELDS:
        if parts := spelling.fullmatch(key):
            return "f" + "_".join(parts.groups("0"))
    return "eid" if key in ("f_eid", "n_eid", "participant_eid") else key


SPELLINGS = {"ukb": _ukb_key}


class ColumnNames:
    def __init__(self, table: Table, spelling: str | None = None) -> None:
        self.table = table
        self._respell = SPELLINGS.get(spelling or "", str)
        self._by_key: dict[str, list[str]] = {}
        for column in table.columns:
            self._by_key.setdefault(self._key(column), []).append(column)

    def _key(self, name: str) -> str:
        return self._respell(plain_name(name))

    def find(self, name: str) -> str | None:
        key = self._key(name)
        if key.startswith("_") and key not in self._by_key:
            # R puts an X before such a name.
            key = f"x{key}"
        matches = self._by_key.get(key, [])
        if len(matches) > 1:
            raise InputError(
                f"{self.table.name} has columns {matches[0]!r} and {matches[1]!r}, which count as the same name. "
                "Rename or remove one."
            )
        if matches and matches[0] in self.table.clashes:
            raise InputError(self.table.clashes[matches[0]])
        return matches[0] if matches else None

    def require(self, name: str, also_known: Iterable[str] = ()) -> str:
        column = self.find(name)
        if column is None:
            raise UsageError(self.lacks(name, also_known))
        return column

    def lacks(self, name: str, also_known: Iterable[str] = ()) -> str:
        nearest = suggestion(name, [*self._by_key, *also_known])
        return f"{self.table.name} has no column {name}.{nearest or ' Check its header.'}"

    def numbers_in(self, pattern: str) -> list[str]:
        """The numbers that # can stand for in a name such as `f6152_0_#`."""
        form = re.compile(r"(\d+)".join(map(re.escape, plain_name(pattern).split("#", 1))))
        return [match[1] for key in self._by_key if (match := form.fullmatch(key))]
