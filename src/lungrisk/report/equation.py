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


def _cox(content: Content, risk: str) -> Iterator[str]:
    yield f"{risk} = 1 − S(t)^exp(L)"
    yield ""
    yield from _sum("L", -content["centre"], content["coefficients"])
    yield from _baselines("S", content)


def _with_other_death(event_lines: Iterator[str], other_death: Content) -> Iterator[str]:
    yield "risk by year t = Σ over the years k ≤ t of a(k) / (a(k) + b(k)) × (1 − exp(−a(k) − b(k))) × P(k − 1)"
    yield "a(k) = ln((1 − F(k − 1)) / (1 − F(k))); b(k) = ln(D(k − 1) / D(k)) × exp(M)"
    yield "P(k) = (1 − F(k)) × D(k)^exp(M); F(0) = 0 and D(0) = 1"
    yield from ("", "THE RISK IF NOBODY DIED OF ANOTHER CAUSE", *event_lines)
    yield from ("", "DEATH FROM ANOTHER CAUSE")
    yield from _sum("M", -other_death["centre"], other_death["coefficients"])
    yield from _baselines("D", other_death)


def _polynomial_terms(name: str, polynomial: Content) -> Iterator[str]:
    shifted = f"({name} + {polynomial['shift']:g})" if polynomial["shift"] else name
    scaled = f"({shifted} / {polynomial['scale']:g})"
    powers = tuple(polynomial["powers"])
    for place, (power, centre) in enumerate(zip(powers, polynomial["centres"], strict=True)):
        factors = [f"{scaled}^{_number(power)}"] if power else []
        factors += [f"ln{scaled}" for _ in range(logs_in(powers, place))]
        yield f"{name}_{place + 1} = {' × '.join(factors)} {'+' if centre < 0 else '−'} {_number(abs(centre))}"


def _canpredict(content: Content, risk: str) -> Iterator[str]:
    yield f"{risk} = 1 − S(t)^exp(L), with age in completed years. A colon is a product."
    for sex in content["defined_for"].get("sex", ("female", "male")):
        yield from ("", sex.upper())
        for name, polynomial in content[sex]["polynomials"].items():
            yield from _polynomial_terms(name, polynomial)
        yield from _sum("L", 0, content[sex]["coefficients"])
        yield from _baselines("S", content[sex])


def _trees(content: Content, risk: str) -> Iterator[str]:
    yield f"{risk} = 1 − S(t)^exp(L); f sums the leaves of the {len(content['trees'])} trees in model.json"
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


def _tsce(content: Content, risk: str) -> Iterator[str]:
    yield f"{risk} = 1 − exp(H(age) − H(age + t)), with H by the recursion of Heidenreich et al. 1997"
    yield "While someone smokes d a day, initiation, promotion and conversion are each multiplied by 1 + c × d^p."
    by_sex = {"female": content["female"], "male": content["male"]}
    if content["female"] == content["male"]:
        by_sex = {"both sexes": content["female"]}
    for sex, parameters in by_sex.items():
        yield from ("", sex.upper(), *_listed(parameters))


def _knoke(content: Content, risk: str) -> Iterator[str]:
    yield f"{risk} = 1 − Π (1 − rate), over the age x in each of the next t years"
    yield "rate = a0 × x^a1 + f × b0 × x^b1 × (cigarettes a day)^b2 × (years since starting)^b3"
    yield "f = exp(−(c0 − c1 × age at quitting) × max(years since quitting − 2, 0))"
    yield from _listed(content["parameters"])


def equation(content: Content, base: str = "", *, base_is_risk: bool = True) -> str:
    """`base` names the result that a recalibrated model starts from."""
    if content["type"] == "recalibrated":
        return "\n".join(_recalibrated(content, base, base_is_risk))
    by_type = {"cox": _cox, "canpredict": _canpredict, "trees": _trees, "tsce": _tsce, "knoke": _knoke}
    lines = by_type[content["type"]]
    if "other_death" in content:
        return "\n".join(_with_other_death(lines(content, "F(t)"), content["other_death"]))
    return "\n".join(lines(content, "risk by year t"))
