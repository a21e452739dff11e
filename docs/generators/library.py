"""The page of the Python library, from its signatures and docstrings."""

import ast
import inspect
import re
import textwrap
from dataclasses import is_dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, Literal, get_args, get_origin

import lungrisk
import lungrisk.spark
from generators.markdown import fenced, link_to_heading
from lungrisk import stats

ABOUT = """\
[The Python page](../how-to/python.md) has examples. A function takes the options of [its command](commands.md) as
keyword arguments, with `_` in place of `-`. `lungrisk.__version__` is the release."""
ABOUT_STATISTICS = """\
`lungrisk.stats` works on plain arrays, with one value for each person. An `outcome` is an
[`Outcome`](#class-statsoutcome); where no time is needed, an array of 0 and 1 serves. A `risk` is a probability, while
a `score` need only rank people. Intervals are 95%. [Statistics](../methods/statistics.md) gives the methods."""
ABOUT_SPARK = """\
`lungrisk.spark` takes Spark DataFrames. [The Spark page](../how-to/spark.md) has examples and limits."""
# Each heading, with the modules of lungrisk.stats whose public names go under it.
TOPICS = {
    "Outcomes, surveys and estimates": ("outcome", "survey", "estimate"),
    "Discrimination": ("discrimination", "separation"),
    "Calibration": ("calibration", "smooth"),
    "Risk groups": ("groups",),
    "Sensitivity, specificity and thresholds": ("selection",),
    "Comparing selections and groups": ("comparing",),
    "Net benefit": ("decision",),
    "Cox models": ("proportional",),
    "Pooling and resampling": ("pooling", "resampling"),
}
# The other members of these classes serve lungrisk's own statistics, and may change.
ONLY_THESE_MEMBERS = {stats.Outcome: ["observed_risk", "take"], stats.Survey: ["take"], stats.Estimate: ["times"]}
# The source's own names for types, in a reader's terms.
TYPE_NAMES = {"Floats": "np.ndarray", "Indices": "np.ndarray", "validation.Validation": "Validation"}
LINE_WIDTH = 80


def library() -> list[str]:
    public = _public_names(lungrisk)
    functions = [value for value in public if inspect.isfunction(value)]
    errors = [value for value in public if inspect.isclass(value) and issubclass(value, Exception)]
    results = [value for value in public if inspect.isclass(value) and value not in errors]
    parts = ["# Python library", ABOUT]
    for heading, values in {"Functions": functions, "Results": results, "Errors": errors}.items():
        parts += [f"## {heading}", *_entries(values, "###")]
    parts += ["## Statistics", ABOUT_STATISTICS]
    for topic, values in _statistics_by_topic().items():
        parts += [f"### {topic}", *_entries(values, "####")]
    return [*parts, "## Spark", ABOUT_SPARK, *_entries(_public_names(lungrisk.spark), "###")]


def _public_names(module: ModuleType) -> list[Any]:
    return [value for value in (getattr(module, name) for name in module.__all__) if callable(value)]


def _statistics_by_topic() -> dict[str, list[Any]]:
    topic_of = {f"lungrisk.stats.{module}": topic for topic, modules in TOPICS.items() for module in modules}
    by_topic: dict[str, list[Any]] = {topic: [] for topic in TOPICS}
    for value in sorted(_public_names(stats), key=inspect.isclass):
        by_topic[topic_of[value.__module__]].append(value)
    return by_topic


def _entries(values: list[Any], level: str) -> list[str]:
    parts = []
    for value in values:
        parts.append(f"{level} {_heading(value)}")
        parts += _class_entry(value) if inspect.isclass(value) else _function_entry(value)
    return parts


def _full_name(value: Any) -> str:
    package = value.__module__.split(".")[1]
    prefix = {"stats": "stats", "spark": "lungrisk.spark"}.get(package, "lungrisk")
    return f"{prefix}.{value.__name__}"


def _heading(value: Any) -> str:
    # Without the word, `check` and `Check` would have one anchor.
    return f"class {_full_name(value)}" if inspect.isclass(value) else _full_name(value)


def _public_classes() -> dict[str, type]:
    return {value.__name__: value for value in _public_names(lungrisk) + _public_names(stats) if inspect.isclass(value)}


def _with_links(type_text: str) -> str:
    """A type as code, which links to the entry of any class of ours that it names."""
    classes = _public_classes()
    for name in re.findall(r"\w+", type_text):
        if name in classes:
            return link_to_heading(f"`{type_text}`", _heading(classes[name]))
    return f"`{type_text}`"


def _function_entry(function: Any) -> list[str]:
    parts = [_call(_full_name(function), function), *_description(function), *_choices(function)]
    returned = ast.unparse(_definition(function).returns).strip("'")
    if returned != "Any":
        parts.append(f"Return type: {_with_links(TYPE_NAMES.get(returned, returned))}.")
    return parts


def _class_entry(cls: type) -> list[str]:
    parts = _description(cls)
    if cls in (stats.Outcome, stats.Survey):
        parts = [_call(_full_name(cls), cls.__init__), *parts, *_choices(cls.__init__)]
    if cls.__base__ in _public_classes().values():
        parts.append(f"It is a kind of {_with_links(cls.__base__.__name__)}.")
    if is_dataclass(cls):
        parts.append(fenced("python", _fields(cls)))
    members = [_member(name, member) for name, member in _members(cls).items()]
    if members:
        parts.append("\n".join(members))
    return parts


def _description(value: Any) -> list[str]:
    paragraphs = (ast.get_docstring(_definition(value)) or "").split("\n\n")
    if paragraphs == [""]:
        raise ValueError(f"{value.__qualname__} is public, so it needs a docstring.")
    return [fenced("text", text) if text.startswith("===") else _with_commands_linked(text) for text in paragraphs]


def _with_commands_linked(text: str) -> str:
    def link(match: re.Match[str]) -> str:
        return f"[{match[0]}](commands.md#{match[1].replace(' ', '-')})"

    return re.sub(r"`(lungrisk(?: [a-z]+)+)`", link, text)


def _definition(value: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]


def _call(name: str, function: Any) -> str:
    return fenced("python", textwrap.fill(f"{name}({_parameters(function)})", LINE_WIDTH, subsequent_indent="    "))


def _parameters(function: Any) -> str:
    """Names and defaults. The types are unions of many forms, which would bury them."""
    parameters = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "self":
            continue
        is_short = parameter.default is parameter.empty or isinstance(parameter.default, str | int | float | None)
        default = parameter.default if is_short else ...
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters))[1:-1].replace("'", '"').replace("Ellipsis", "...")


def _choices(function: Any) -> list[str]:
    sentences = []
    for name, parameter in inspect.signature(function).parameters.items():
        for form in (parameter.annotation, *get_args(parameter.annotation)):
            if get_origin(form) is Literal:
                *others, last = [f'`"{choice}"`' for choice in get_args(form)]
                sentences.append(f"`{name}` is {', '.join(others)} or {last}.")
    return [" ".join(sentences)] if sentences else []


def _fields(cls: type) -> str:
    """Each field with its type, under the comment that it has in the source."""
    source_lines = inspect.getsource(cls).splitlines()
    lines = []
    for field in _definition(cls).body:
        if not isinstance(field, ast.AnnAssign) or field.target.id.startswith("_"):
            continue
        comment = re.search(r"(?:^ *#.*\n)*\Z", "\n".join(source_lines[: field.lineno - 1]) + "\n", re.MULTILINE)[0]
        for comment_line in comment.splitlines():
            lines += textwrap.wrap(comment_line.strip(), LINE_WIDTH, subsequent_indent="# ")
        type_text = ast.unparse(field.annotation)
        lines.append(f"{field.target.id}: {TYPE_NAMES.get(type_text, type_text)}")
    return "\n".join(lines)


def _members(cls: type) -> dict[str, Any]:
    """Its methods and properties, with those that it inherits from a class that has no entry of its own."""
    members = {}
    for owner in cls.__mro__:
        has_another_entry = owner is not cls and owner in _public_classes().values()
        if has_another_entry or not owner.__module__.startswith("lungrisk"):
            continue
        for name, member in vars(owner).items():
            if not name.startswith("_") and (callable(member) or isinstance(member, property | cached_property)):
                members.setdefault(name, member)
    return {name: members[name] for name in ONLY_THESE_MEMBERS.get(cls, members)}


def _member(name: str, member: Any) -> str:
    if isinstance(member, property | cached_property):
        function = member.fget if isinstance(member, property) else member.func
        label = name
    else:
        function = member
        label = f"{name}({_parameters(member)})"
    description = " ".join(_description(function)).replace("\n", " ")
    return f"- `{label}`: {description}"
