"""What a rule is, the published rules, and how `-c` names one."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from lungrisk.errors import UsageError
from lungrisk.people.variable import plain_name
from lungrisk.wording import suggestion

NEVER_ASKED = (
    "No rule here asks about symptoms, an earlier lung cancer or fitness for treatment; programmes do. "
    "Someone with symptoms needs diagnosis, not screening."
)
LONGEST_NAME = 60


@dataclass(frozen=True)
class Rule:
    id: str
    name: str
    condition: str
    source: str = ""
    year: int | None = None
    evidence: str = ""
    # As YYYY-MM-DD. Empty for a rule of the user's own.
    last_checked: str = ""
    # Grounds that lungrisk has no variable for, so that a no may be wrong; and further requirements.
    also_qualify: str = ""
    not_asked: str = ""
    notes: tuple[str, ...] = ()
    # Whether those other grounds are for people above the age limit, rather than within it.
    also_qualify_if_older: bool = False
    is_trial: bool = False
    # Whether a long break in smoking can disqualify. No variable holds the breaks, but the calculator asks for them.
    forbids_long_break: bool = False

    @property
    def source_line(self) -> str:
        """For a summary. Empty for a rule of the user's own."""
        if not self.year:
            return ""
        return f"Source of {self.id} ({self.year}): {self.source}. Last checked {self.last_checked}."


def quoted(column: str) -> str:
    """Any column's name, as a condition can hold it."""
    return '"' + column.replace('"', '""') + '"'


@cache
def published_rules() -> dict[str, Rule]:
    declared = tomllib.loads(files(__package__).joinpath("rules.toml").read_text(encoding="utf-8"))
    return {
        rule_id: Rule(rule_id, **{**fields, "notes": tuple(fields.get("notes", ()))})
        for rule_id, fields in declared.items()
    }


def find_rule(rule_id: str) -> Rule:
    rules = published_rules()
    if plain_name(rule_id) in rules:
        return rules[plain_name(rule_id)]
    if re.search(r"[<>=]", rule_id):
        raise UsageError(f"A rule of your own needs a name before it: -c 'mine: {rule_id}'.")
    raise UsageError(f"There is no rule {rule_id}.{suggestion(rule_id, rules)} `lungrisk criteria` lists them.")


def parse_rules(options: Iterable[str]) -> tuple[Rule, ...]:
    """Read the values of `-c`: lists of ids and `column:NAME`, or `name: condition`."""
    rules: dict[str, Rule] = {}
    for rule in (rule for option in options for rule in _parse_option(option)):
        if rules.setdefault(rule.id, rule) != rule:
            raise UsageError(f"Two different rules are named {rule.id}. Rename one.")
    return tuple(rules.values())


def _parse_option(option: str) -> Iterator[Rule]:
    rest = option
    while rest.strip():
        first, _, after = rest.partition(",")
        name, colon, column = (part.strip() for part in first.partition(":"))
        if colon and name.lower() != "column":
            # A condition may hold commas, so it runs to the end.
            yield _own_rule(name, rest.partition(":")[2].strip())
            return
        if colon:
            yield Rule(plain_name(column), plain_name(column), quoted(column), f"Column {column} of the file")
        elif name:
            yield find_rule(rest.strip() if re.search(r"[<>=(]", name) else name)
        rest = after


def _own_rule(name: str, condition: str) -> Rule:
    if not name.isidentifier() or len(name) > LONGEST_NAME:
        raise UsageError(f"`{name}` cannot name a rule. Use up to {LONGEST_NAME} letters, digits or _, a letter first.")
    if name.lower() in published_rules():
        raise UsageError(f"{name} is the id of a published rule. Give yours another name.")
    return Rule(name, name, condition, "Your own rule")
