"""Whether the sites did the same study. What changes the meaning of a result is refused; the rest is listed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from lungrisk.errors import InputError
from lungrisk.models.catalogue import published_models
from lungrisk.validation.sites_folders import SavedSite
from lungrisk.validation.source import PUBLISHED

_NOT_GIVEN = "not given"


def _value(option: Any) -> str:
    if isinstance(option, list):
        return ",".join(sorted(map(str, option))) or _NOT_GIVEN
    if isinstance(option, float) and option:
        return f"{option:g}"
    return str(option or _NOT_GIVEN)


def _whether_given(option: Any) -> str:
    """For a switch, or for a column, which each site names as it likes."""
    return "given" if option else _NOT_GIVEN


_Options = Mapping[str, Callable[[Any], str]]
# An option that a record lacks was not given: the release that wrote it had none.
_OPTIONS_OF_METHOD: _Options = {
    "method": _value,
    "lag": _value,
    "censoring_by": _value,
    "subcohort": _whether_given,
    "matched_set": _whether_given,
    "whole_follow_up": _whether_given,
}
_OPTIONS_TO_LIST: _Options = {
    "horizon": _value,
    "missing": _value,
    "impute_without_outcome": _whether_given,
    "weights": _whether_given,
    "eo_interval": _value,
    "first_stage": _value,
    "min_cell": _value,
}


@dataclass(frozen=True)
class SiteDifference:
    # An option, or what else differs.
    subject: str
    sites_by_value: Mapping[str, list[str]]

    def __str__(self) -> str:
        return "; ".join(f"{value} at {', '.join(sites)}" for value, sites in self.sites_by_value.items())


def refuse_unlike_sites(sites: Sequence[SavedSite]) -> None:
    _refuse_repeats(sites)
    for difference in _differing_options(sites, _OPTIONS_OF_METHOD):
        raise InputError(
            f"The sites differ in method, so their results do not mean the same. {difference.subject}: {difference}. "
            "Run `validate` with the same option at every site, or pool only those that agree."
        )
    for first, second in combinations(sites, 2):
        _refuse_unlike_rules(first, second)
        _refuse_unlike_models(first, second)


def differences_between(sites: Sequence[SavedSite]) -> list[SiteDifference]:
    described: dict[str, Callable[[SavedSite], str]] = {
        "Assumed where not recorded": lambda site: ", ".join(sorted(site.cohort.assumptions)) or "nothing",
        "--where": lambda site: _value(site.cohort.where),
        "Models": lambda site: ", ".join(sorted(site.cohort.models)) or "none",
        "Rules": lambda site: ", ".join(sorted(site.cohort.criteria)) or "none",
        "The people": lambda site: "made up" if site.run.synthetic else "real",
        "Release of lungrisk": lambda site: site.run.version,
    }
    differences = [_difference(subject, sites, list(map(describe, sites))) for subject, describe in described.items()]
    return [*filter(None, differences), *_differing_options(sites, _OPTIONS_TO_LIST)]


def unchecked_models(sites: Sequence[SavedSite]) -> list[str]:
    """Those that a site made elsewhere and gave as a column: no record can show that they are one model."""
    return sorted(
        {
            column
            for site in sites
            for column in _model_columns(site)
            if _definition(site, column) is None and (site.cohort.model_definitions or not _model_files(site))
        }
    )


def _difference(subject: str, sites: Sequence[SavedSite], values: Sequence[str]) -> SiteDifference | None:
    sites_by_value: dict[str, list[str]] = {}
    for site, value in zip(sites, values, strict=True):
        sites_by_value.setdefault(value, []).append(site.name)
    return SiteDifference(subject, sites_by_value) if len(sites_by_value) > 1 else None


def _differing_options(sites: Sequence[SavedSite], options: _Options) -> Iterator[SiteDifference]:
    for option, describe in options.items():
        values = [describe(site.run.options.get(option)) for site in sites]
        if difference := _difference(f"--{option.replace('_', '-')}", sites, values):
            yield difference


def _refuse_repeats(sites: Sequence[SavedSite]) -> None:
    digests = {site.name: site.results_digest for site in sites if site.table.height}
    for first, second in combinations(sites, 2):
        if first.run is second.run:
            continue
        has_same_results = first.name in digests and digests[first.name] == digests.get(second.name)
        if has_same_results or _studied_a_file_of(first, second) or _studied_a_file_of(second, first):
            raise InputError(
                f"{first.folder} and {second.folder} are of the same input, whose people would count twice. "
                "Leave one out. For parts of one file, run `validate --cohort COLUMN`."
            )


def _studied_a_file_of(site: SavedSite, other: SavedSite) -> bool:
    """A run's first input holds its people. Later ones may be a layout or a model, which sites do share."""
    return any(people.sha256 == file.sha256 for people in site.run.inputs[:1] for file in other.run.inputs)


def _refuse_unlike_rules(first: SavedSite, second: SavedSite) -> None:
    for rule in sorted(first.cohort.criteria.keys() & second.cohort.criteria.keys()):
        conditions = [site.cohort.criteria[rule] for site in (first, second)]
        if len({"".join(condition.lower().split()) for condition in conditions}) > 1:
            raise InputError(
                f'The rule {rule} is "{conditions[0]}" at {first.name}, but "{conditions[1]}" at {second.name}. '
                "Run `validate` with the same -c at every site, or give the rules different names."
            )


def _refuse_unlike_models(first: SavedSite, second: SavedSite) -> None:
    for column in sorted(_model_columns(first) & _model_columns(second)):
        definitions = {_definition(first, column), _definition(second, column)}
        if first.cohort.model_definitions is not None and second.cohort.model_definitions is not None:
            if len(definitions) > 1:
                raise InputError(
                    f"The model {column} has one definition at {first.name} and another at {second.name}. "
                    "Run `validate` with the same model at every site, or give the models different ids."
                )
        elif definitions != {PUBLISHED} and _model_files(first) != _model_files(second):
            raise InputError(
                f"{first.name} and {second.name} read different model files, and their records cannot show that "
                f"{column} is one model. Run `validate` again at both, with this release and the same file."
            )


def _model_columns(site: SavedSite) -> set[str]:
    return set(site.cohort.model_definitions or site.cohort.models)


def _definition(site: SavedSite, column: str) -> str | None:
    if site.cohort.model_definitions is not None:
        return site.cohort.model_definitions[column].definition
    return PUBLISHED if column.rpartition("_")[0] in published_models() else None


def _model_files(site: SavedSite) -> set[str]:
    return {file.sha256 for file in site.run.inputs if file.file.lower().endswith(".json")}
