"""The strategies of a plan: no screening, rules, sweeps of a threshold, and thresholds matched to the reference."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from itertools import product

from lungrisk.criteria.rules import Rule
from lungrisk.errors import UsageError
from lungrisk.models.model import ModelAt
from lungrisk.scoring.scope import refuse_unverified

NO_SCREENING = "none"
MOST_STRATEGIES = 200


@dataclass(frozen=True)
class Ages:
    """In completed years, with both ends."""

    youngest: int
    oldest: int

    def __str__(self) -> str:
        return f"{self.youngest}-{self.oldest}"

    @property
    def rule(self) -> Rule:
        """So a band or a top code is judged as in any rule. No rule of the user's can have a space in its id."""
        return Rule(f"ages {self}", f"Ages {self}", f"age >= {self.youngest} AND age <= {self.oldest}")


# Those for which LYFS-CT was made.
POPULATION_AGES = Ages(40, 84)


class Basis(Enum):
    NOBODY = auto()
    RULE = auto()
    THRESHOLD = auto()
    # A threshold that selects as many people as the reference.
    MATCHED = auto()


@dataclass(frozen=True)
class Strategy:
    name: str
    basis: Basis
    rule: Rule | None = None
    model: ModelAt | None = None
    # As the user wrote it, but for a per cent, which is a proportion here.
    threshold: Decimal | None = None
    ages: Ages = POPULATION_AGES


def strategies_of(
    rules: Sequence[Rule],
    sweeps: Sequence[str],
    matched: Sequence[ModelAt],
    ages: Sequence[str],
    model_named: Callable[[str], ModelAt],
) -> tuple[Strategy, ...]:
    """No screening comes first, and then the rules, of which the first is the reference."""
    if ages and not (sweeps or matched):
        raise UsageError("--ages limits only --sweep and --match. Write a rule's own ages into its condition.")
    if matched and not rules:
        raise UsageError("--match needs a rule to match. Name one with -c.")
    limits = list(dict.fromkeys(map(_ages, ages))) or [POPULATION_AGES]
    thresholds = [pair for sweep in sweeps for pair in _sweep(sweep, model_named)]
    strategies = [Strategy(NO_SCREENING, Basis.NOBODY), *(Strategy(rule.id, Basis.RULE, rule) for rule in rules)]
    for (model, threshold), limit in product([*thresholds, *((model, None) for model in matched)], limits):
        refuse_unverified(model.model)
        name = f"{_short_name(model)}_{'matched' if threshold is None else f'{threshold:f}'}"
        if len(limits) > 1:
            name += f"_{limit}"
        basis = Basis.MATCHED if threshold is None else Basis.THRESHOLD
        strategies.append(Strategy(name, basis, model=model, threshold=threshold, ages=limit))
    return _checked(strategies)


def _checked(strategies: Sequence[Strategy]) -> tuple[Strategy, ...]:
    def identity(strategy: Strategy) -> tuple[object, ...]:
        model = strategy.model and (strategy.model.column, strategy.model.model.file)
        return strategy.name, strategy.basis, model

    distinct = tuple({identity(strategy): strategy for strategy in strategies}.values())
    for name, count in Counter(strategy.name.lower() for strategy in distinct).items():
        if count > 1:
            raise UsageError(f"Two strategies would be named {name}. Give your rule, or your model, another name.")
    if not 1 < len(distinct) <= MOST_STRATEGIES + 1:
        raise UsageError(
            f"That makes {len(distinct) - 1:,} strategies, and there must be 1 to {MOST_STRATEGIES}. "
            "They come from -c, and from each threshold of --sweep and model of --match at each of --ages."
        )
    return distinct


def _short_name(chosen: ModelAt) -> str:
    if chosen.model.id == "lyfs_ct":
        return "days"
    return chosen.model.id if chosen.horizon == chosen.model.horizons.published else chosen.column


def _ages(text: str) -> Ages:
    ends = re.fullmatch(r"(\d{1,3})\s*(?:-|–|to)\s*(\d{1,3})", text)
    if ends is None or int(ends[1]) > int(ends[2]):
        raise UsageError(f"--ages takes the youngest and the oldest, such as 50-80,55-74, not {text}.")
    ages = Ages(int(ends[1]), int(ends[2]))
    if ages.youngest < POPULATION_AGES.youngest or ages.oldest > POPULATION_AGES.oldest:
        raise UsageError(f"--ages must lie within {POPULATION_AGES}, where benefit can be estimated, not {text}.")
    return ages


def _sweep(text: str, model_named: Callable[[str], ModelAt]) -> Iterator[tuple[ModelAt, Decimal]]:
    name, _, values = text.rpartition("=")
    name = name.rstrip("> ")
    if not name or not values.strip(", "):
        raise UsageError(f"--sweep takes a model and its thresholds, such as lcrat@5=0.01,0.02, not {text}.")
    model = model_named(name)
    for value in filter(None, map(str.strip, values.split(","))):
        yield model, _threshold(model, value)


def _threshold(chosen: ModelAt, text: str) -> Decimal:
    number = re.fullmatch(r"(-?(?:\d{1,9}(?:\.\d{0,20})?|\.\d{1,20}))\s*(%?)", text)
    scale = chosen.model.scale
    if number and (chosen.is_risk or not number[2]):
        threshold = Decimal(number[1]).scaleb(-2 if number[2] else 0).normalize()
        # A risk of 1 is a slip for 1%.
        if scale.low <= threshold < scale.high:
            return threshold
    raise UsageError(f"A threshold of {chosen.model.id} in --sweep must be {scale.words}, not {text}.")
