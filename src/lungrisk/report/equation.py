"""A model file's equation, as a paper would print it."""

from collections.abc import Iterator, Mapping
from typing import Any

from lungrisk.polynomials import logs_in

Content = Mapping[str, Any]


def _number(value: float) -> str:
    """Terms of a polynomial nearly cancel, so they need this many digits."""
    return f"{value:.8g}".replace("-", "−")


def _sum(name: str, constant: float, coefficients: Mapping[str, float]) -> Iterator[str]:
    yield f"{name} = {_number(constant or 0)}"
    for term, coefficient in coefficients.items():
        shown = term if term.isidentifier() else f"({term})"
        yield f"    {'−' if coefficient < 0 else '+'} {_number(abs(coefficient))} × {shown}"


def _baselines(name: str, hazard: Content) -> Iterator[str]:
    strata = hazard.get("strata") or {"": hazard["baseline_survival"]}
    for stratum, survivals in strata.items():
        yield f"{name}(t) where {stratum}:" if stratum else f"{name}(t):"
        for horizon, survival in survivals.items():
            yield f"    {horizon:>3} y  {survival:.10f}"


def _cox_hazard(hazard: Content, predictor: str, baseline: str) -> Iterator[str]:
    yield ""
    yield from _sum(predictor, -hazard["centre"], hazard["coefficients"])
    yield from _baselines(baseline, hazard)


def _cox(content: Content) -> Iterator[str]:
    other_death = content.get("other_death")
    if other_death:
        yield "risk by year t = Σ over the years k ≤ t of a(k) / (a(k) + b(k)) × (1 − exp(−a(k) − b(k))) × P(k − 1)"
        yield "a(k) = ln(S(k − 1) / S(k)) × exp(L); b(k) = ln(D(k − 1) / D(k)) × exp(M)"
        yield "P(k) = S(k)^exp(L) × D(k)^exp(M)"
    else:
        yield "risk by year t = 1 − S(t)^exp(L)"
    yield from _cox_hazard(content, predictor="L", baseline="S")
    if other_death:
        yield from _cox_hazard(other_death, predictor="M", baseline="D")


def _polynomial_terms(name: str, polynomial: Content) -> Iterator[str]:
    shifted = f"({name} + {polynomial['shift']:g})" if polynomial["shift"] else name
    scaled = f"({shifted} / {polynomial['scale']:g})"
    powers = tuple(polynomial["powers"])
    for place, (power, centre) in enumerate(zip(powers, polynomial["centres"], strict=True)):
        factors = [f"{scaled}^{_number(power)}"] if power else []
        factors += [f"ln{scaled}" for _ in range(logs_in(powers, place))]
        yield f"{name}_{place + 1} = {' × '.join(factors)} {'+' if centre < 0 else '−'} {_number(abs(centre))}"


def _canpredict(content: Content) -> Iterator[str]:
    yield "risk by year t = 1 − S(t)^exp(L), with age in completed years. A colon is a product."
    for sex in content["defined_for"].get("sex", ("female", "male")):
        yield from ("", sex.upper())
        for name, polynomial in content[sex]["polynomials"].items():
            yield from _polynomial_terms(name, polynomial)
        yield from _sum("L", 0, content[sex]["coefficients"])
        yield from _baselines("S", content[sex])


def _trees(content: Content) -> Iterator[str]:
    yield f"risk by year t = 1 − S(t)^exp(L); f sums the leaves of the {len(content['trees'])} trees in model.json"
    yield from _sum("L", -content["centre"], {"f": content["slope"]})
    yield from _baselines("S", content)


def _recalibrated(content: Content, base: str, base_is_risk: bool) -> Iterator[str]:
    if content["link"] == "logit":
        risk, base_on_link = "1 / (1 + exp(−L))", f"ln({base} / (1 − {base}))"
    else:
        risk, base_on_link = "1 − exp(−exp(L))", f"ln(−ln(1 − {base}))"
    yield f"risk by year {content['horizon']:g} = {risk}"
    yield from _sum("L", content["intercept"], {"x": content["slope"], **content["coefficients"]})
    yield f"x = {base_on_link if base_is_risk else base}"


def _listed(parameters: Mapping[str, float]) -> Iterator[str]:
    return (f"    {name} = {_number(value)}" for name, value in parameters.items())


def _tsce(content: Content) -> Iterator[str]:
    yield "risk by year t = 1 − exp(H(age) − H(age + t)), with H by the recursion of Heidenreich et al. 1997"
    yield "While someone smokes d a day, initiation, promotion and conversion are each multiplied by 1 + c × d^p."
    by_sex = {"female": content["female"], "male": content["male"]}
    if content["female"] == content["male"]:
        by_sex = {"both sexes": content["female"]}
    for sex, parameters in by_sex.items():
        yield from ("", sex.upper(), *_listed(parameters))


def _knoke(content: Content) -> Iterator[str]:
    yield "risk = 1 − Π (1 − rate), over each year of age t until the horizon"
    yield "rate = a0 × t^a1 + f × b0 × t^b1 × (cigarettes a day)^b2 × (years since starting)^b3"
    yield "f = exp(−(c0 − c1 × age at quitting) × max(years since quitting − 2, 0))"
    yield from _listed(content["parameters"])


def equation(content: Content, base: str = "", *, base_is_risk: bool = True) -> str:
    """`base` names the result that a recalibrated model starts from."""
    if content["type"] == "recalibrated":
        return "\n".join(_recalibrated(content, base, base_is_risk))
    lines = {"cox": _cox, "canpredict": _canpredict, "trees": _trees, "tsce": _tsce, "knoke": _knoke}
    return "\n".join(lines[content["type"]](content))
