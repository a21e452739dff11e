"""Numbers as a reader sees them. Rounding happens here and nowhere else."""

import math
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from lungrisk.people.vocabulary import VARIABLES
from lungrisk.results.disclosure import ROUNDED_TO, digits_for
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow

Format = Callable[[float], str]
_MOST_DIGITS = 8
UNDEFINED, WITHHELD_WORD = "–", "withheld"


def _shown(value: float, spec: str) -> str:
    return f"{value:{spec}}".replace("-", "−") if math.isfinite(value) else UNDEFINED


def three(value: float) -> str:
    return _shown(value, "z.3f")


def four(value: float) -> str:
    return _shown(value, "z.4f")


def one(value: float) -> str:
    return _shown(value, "z,.1f")


def two(value: float) -> str:
    return _shown(value, "z.2f")


def digits(value: float, count: int = 3) -> str:
    return _shown(value, f"z#.{count}g").rstrip(".")


def whole(value: float | None) -> str:
    """None is a count that is withheld."""
    return WITHHELD_WORD if value is None else _shown(value, "z,.0f")


def rounded(value: float) -> str:
    """To three significant digits: 8,240,000 or 0.0316."""
    if not math.isfinite(value):
        return UNDEFINED
    shown = Decimal(f"{value:z.3g}")
    return f"{shown:,f}".replace("-", "−")


def rounded_with_sign(value: float) -> str:
    return f"+{rounded(value)}" if value > 0 else rounded(value)


def rounded_in_words(value: float) -> str:
    """For a sentence: 8.24 million, or 39,600."""
    shown = float(f"{value:.3g}")
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if size <= abs(shown) < math.inf:
            return f"{rounded(shown / size)} {word}"
    return rounded(value)


def rounded_per_cent(value: float) -> str:
    """With at most three digits, so 100% has no decimal."""
    return _shown(value, "z.0%") if abs(value) >= 0.9995 else per_cent(value)


def as_given(value: float) -> str:
    """A user's own figure, with all its digits."""
    return f"{Decimal(repr(value)).normalize():,f}".replace("-", "−")


def signed(value: float) -> str:
    return f"+{whole(value)}" if value > 0.5 else whole(value)


def per_cent(value: float) -> str:
    return _shown(value, "z.1%")


def risk(value: float) -> str:
    return _shown(value, "z.2%")


def two_digit_per_cent(per_hundred: float) -> str:
    return f"{Decimal(f'{per_hundred:#.2g}'):f}%" if math.isfinite(per_hundred) else UNDEFINED


def short(value: float) -> str:
    return _shown(round(value, 1), "zg") if math.isfinite(value) else UNDEFINED


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else three(value)


def exact_per_cent(decimal: str) -> str:
    """A threshold, with every digit that decides who is selected, unless two risks differ by mere rounding."""
    exact = Decimal(decimal).scaleb(2)
    return f"{exact:f}%" if len(exact.as_tuple().digits) <= _MOST_DIGITS else f"about {exact:.4g}%"


def threshold_limits(result: Result, at_least: str, show: Callable[[str], str]) -> str:
    """`at_least` is the threshold cut short, and a limit that selects the same people is written the same way."""

    def rounded(limit: float, rounding: str) -> str:
        if limit == result.estimate:
            return at_least
        return f"{Context(prec=3, rounding=rounding).plus(Decimal(repr(limit))):f}"

    if not result.low < result.high:
        return "no interval"
    low = min(rounded(result.low, ROUND_FLOOR), at_least, key=Decimal)
    high = max(rounded(result.high, ROUND_CEILING), at_least, key=Decimal)
    return f"{show(low)} to {show(high)}"


def limits(result: Result, show: Format) -> str:
    if math.isnan(result.low):
        return "no interval"
    return f"{show(result.low)} to {show(result.high)}"


def with_limits(result: Result, show: Format) -> str:
    if math.isnan(result.estimate):
        return WITHHELD_WORD if result.is_withheld else UNDEFINED
    return f"{show(result.estimate)} ({limits(result, show)})"


def style_of(metric: Metric) -> Format:
    """The function of this module that its declaration names."""
    style: Format = globals()[metric.style]
    return style


def _without_padding(text: str, digits: int) -> str:
    """Drops the zeros that end a decimal, down to this many significant digits."""

    def trimmed(match: re.Match[str]) -> str:
        decimal = match[0]
        while decimal.endswith("0") and len(re.sub(r"\D", "", decimal).lstrip("0")) > digits:
            decimal = decimal[:-1]
        return decimal.removesuffix(".")

    return re.sub(r"\d+\.\d+", trimmed, text)


@dataclass(frozen=True)
class ResultFormatter:
    """Writes results in their declared styles, with no more digits than `--min-cell` has left them."""

    min_cell: int = 0

    @property
    def notice(self) -> str:
        if not self.min_cell:
            return ""
        return f"Counts are rounded to {ROUNDED_TO} and those under {self.min_cell} withheld, so parts may not add up."

    def limited(self, style: Format, result: Result) -> Format:
        if not self.min_cell:
            return style
        digits = 3 if result.made_of else digits_for(result.events or result.n or 0)
        return lambda value: _without_padding(style(value), digits)

    def style(self, row: ResultRow, metric: Metric) -> Format:
        return self.limited(style_of(metric), row[metric])

    def number(self, row: ResultRow, metric: Metric, withheld: str = WITHHELD_WORD) -> str:
        return withheld if row[metric].is_withheld else self.style(row, metric)(row[metric].estimate)

    def limits(self, row: ResultRow, metric: Metric) -> str:
        """Empty if it has none."""
        return "" if math.isnan(row[metric].low) else limits(row[metric], self.style(row, metric))

    def with_limits(self, row: ResultRow, metric: Metric, withheld: str = WITHHELD_WORD) -> str:
        return withheld if row[metric].is_withheld else with_limits(row[metric], self.style(row, metric))

    def p(self, row: ResultRow, metric: Metric) -> str:
        if row[metric].is_withheld:
            return WITHHELD_WORD
        return _without_padding(p_value(row[metric].p), 2) if self.min_cell else p_value(row[metric].p)

    def count(self, people: int | None) -> str:
        """A result's `n` or `events`, for a sentence."""
        return f"fewer than {self.min_cell}" if people is None else whole(people)


UNROUNDED = ResultFormatter()


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A plain table for a terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def subgroup(label: str) -> str:
    """From a label such as `smoking_status=former` or `sex=female, race=black`."""
    return ", ".join(map(_level, re.split(r", (?=[^,=<>]+=)", label)))


def _level(label: str) -> str:
    name, _, level = label.partition("=")
    words = {"bmi": "BMI", "imd_decile": "IMD decile", "smoking_status": "smoking", "cigarettes_per_day": "cigarettes"}
    if name == "education":
        level = next((word for word, code in VARIABLES[name].spellings.items() if code == level), level)
    return f"{words.get(name, name)}: {level}".replace("_", " ")


def for_a_shell(rule: str) -> str:
    """Double quotes work in Windows' shells too, wherever the text allows them."""
    return f'"{rule}"' if re.fullmatch(r"[\w .:<>=']+", rule) else shlex.quote(rule)


def count_in_a_cell(result: Result) -> str:
    return whole(result.whole_number)


def count_in_a_sentence(result: Result) -> str:
    return "a withheld number" if result.is_withheld else count_in_a_cell(result)


def in_a_file_name(label: str) -> str:
    """Empty if the label has no ASCII letter or digit."""
    return re.sub(r"[^a-z0-9]+", "_", label.lower())[:40].strip("_")
