"""Time `risk` from a cold start, the server under 50 clients at once on loopback, and a call of the hook."""

import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jwt
import psutil
from cryptography.hazmat.primitives.asymmetric import ec
from timing import heading, lungrisk, measure, row

import lungrisk as library

CLIENTS, REQUESTS = 50, 100
PERSON = {"age": 62, "sex": "male", "race": "white", "education": 4, "bmi": 27, "smoking_status": "current"}
PERSON |= {"cigarettes_per_day": 20, "smoking_years": 40, "copd": 0, "personal_cancer": 0, "family_lung_cancer": 0}
HOOK_CALLS = 200
LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
CLIENTS_FILE = """format_version = 1
base_url = "https://cds.example.org"
clients = [{issuer = "ehr", keys = "keys.json"}]
"""


def client(port: int, number: int, expected: float, asked: dict[str, list[str]]) -> int:
    """The wrong answers. Each client has a person of its own."""
    connection, wrong = http.client.HTTPConnection("127.0.0.1", port), 0
    for request in range(REQUESTS):
        person = PERSON | {"id": f"{number}-{request}", "cigarettes_per_day": 5 + number}
        connection.request(
            "POST",
            "/api/score",
            json.dumps({"people": [person], **asked}).encode(),
            {"Content-Type": "application/json"},
        )
        answer = connection.getresponse()
        (result,) = json.loads(answer.read()).get("results", [{}])
        wrong += (answer.status, result.get("id"), result.get("plcom2012_6y")) != (200, person["id"], expected)
    return wrong


@contextmanager
def serving(*options: str) -> Iterator[tuple[int, psutil.Process]]:
    """The server's port, and its process."""
    command = [sys.executable, "-m", "lungrisk", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield int(re.findall(r":(\d+)/", server.stderr.readline())[0]), psutil.Process(server.pid)
        finally:
            server.terminate()


def concept(system: str, code: str) -> dict[str, Any]:
    return {"coding": [{"system": system, "code": code, "display": "What the code means"}], "text": "As it was typed"}


def search_result(resource_type: str, date_field: str, resources: list[dict[str, Any]]) -> dict[str, Any]:
    """One resource a month, going back from today, each with a narrative that brings it to a usual size."""
    entries = []
    for number, fields in enumerate(resources):
        resource = {"resourceType": resource_type, "id": str(uuid.uuid4()), "subject": {"reference": "Patient/7"}}
        resource["text"] = {"status": "generated", "div": f"<div>{'A narrative. ' * 50}</div>"}
        resource[date_field] = (date.today() - timedelta(days=30 * number)).isoformat()
        entries.append({"resource": resource | fields, "search": {"mode": "match"}})
    return {"resourceType": "Bundle", "type": "searchset", "total": len(entries), "entry": entries}


def chart_of_500(with_amounts: bool) -> dict[str, Any]:
    """A former smoker of 65. Without the amounts, the service has also to rank its questions."""

    def measured(code: str, value: float, unit: str) -> dict[str, Any]:
        return {"status": "final", "code": concept(LOINC, code), "valueQuantity": {"value": value, "code": unit}}

    status = {"status": "final", "code": concept(LOINC, "72166-2"), "valueCodeableConcept": concept(SNOMED, "8517006")}
    quit_date = {"status": "final", "code": concept(LOINC, "74010-0"), "valueDateTime": f"{date.today().year - 9}"}
    amounts = [measured("63640-7", 30, "/d"), measured("88029-4", 40, "a"), quit_date] if with_amounts else [status] * 3
    weights = [measured("29463-7", 80 + number / 10, "kg") for number in range(125)]
    heights = [measured("8302-2", 175, "cm")] * 125
    unlisted = [{"code": concept(SNOMED, str(100000000 + number))} for number in range(99)]
    procedures = [fields | {"status": "completed"} for fields in unlisted]
    return {
        "patient": {"resourceType": "Patient", "id": "7", "gender": "male", "birthDate": f"{date.today().year - 65}"},
        "social": search_result("Observation", "effectiveDateTime", [*amounts, *[status] * 47]),
        "measurements": search_result("Observation", "effectiveDateTime", [*weights, *heights]),
        "conditions": search_result("Condition", "recordedDate", [{"code": concept(SNOMED, "13645005")}, *unlisted]),
        "procedures": search_result("Procedure", "performedDateTime", procedures),
        "family": None,
    }


def time_hook_calls(port: int, key: ec.EllipticCurvePrivateKey, with_amounts: bool) -> list[float]:
    """Each call's milliseconds, one call after another."""
    call = {"hook": "patient-view", "hookInstance": str(uuid.uuid4()), "context": {"patientId": "7"}}
    body = json.dumps(call | {"prefetch": chart_of_500(with_amounts)}).encode()
    connection = http.client.HTTPConnection("127.0.0.1", port)
    milliseconds = []
    for _ in range(HOOK_CALLS):
        now = int(time.time())
        claims = {"iss": "ehr", "aud": "https://cds.example.org/cds-services/lungrisk", "iat": now, "exp": now + 300}
        token = jwt.encode(claims | {"jti": str(uuid.uuid4())}, key, "ES384", {"kid": "1"})
        start = time.perf_counter()
        connection.request("POST", "/cds-services/lungrisk", body, {"Authorization": f"Bearer {token}"})
        (card,) = json.loads(connection.getresponse().read())["cards"]
        milliseconds.append(1000 * (time.perf_counter() - start))
        assert card["summary"].startswith("Eligible" if with_amounts else "May be eligible"), card
    return milliseconds


def time_the_hook() -> None:
    key = ec.generate_private_key(ec.SECP384R1())
    jwk = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "1"}
    heading("CDS Hooks, 500 resources and a JWT", "first call", "median", "95th percentile", "CPU a call", "load")
    with TemporaryDirectory() as folder:
        Path(folder, "keys.json").write_text(json.dumps({"keys": [jwk]}))
        Path(folder, "clients.toml").write_text(CLIENTS_FILE)
        for rule in ("uspstf2021", "nhs_england"):
            with serving("--cds-hooks", rule, "--cds-clients", f"{folder}/clients.toml") as (port, server):
                for outcome, with_amounts in {"eligible": True, "to be asked": False}.items():
                    seconds_before = sum(server.cpu_times()[:2])
                    calls = time_hook_calls(port, key, with_amounts)
                    cpu = 1000 * (sum(server.cpu_times()[:2]) - seconds_before) / HOOK_CALLS
                    times = [calls[0], statistics.median(calls), statistics.quantiles(calls, n=20)[-1], cpu]
                    row(f"`{rule}`, {outcome}", *(f"{ms:.0f} ms" for ms in times), f"{os.getloadavg()[0]:.1f}")


def main() -> None:
    # An installed package is compiled; an editable one may not be.
    measure([sys.executable, "-m", "compileall", "-q", str(Path(library.__file__).parent)], ".")
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in PERSON.items())
    heading("one person", "result")
    row("`lungrisk risk`, from a cold start", f"{lungrisk(f'risk {options}', '.', 10).seconds:.2f} s")
    people = [PERSON | {"cigarettes_per_day": 5 + number} for number in range(CLIENTS)]
    expected = [library.risk(person)["plcom2012_6y"] for person in people]
    with serving() as (port, _):
        for name, asked in {"PLCOm2012": {"models": ["plcom2012"]}, "the default models": {}}.items():
            start = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as pool:
                wrong = sum(pool.map(client, [port] * CLIENTS, range(CLIENTS), expected, [asked] * CLIENTS))
            rate = CLIENTS * REQUESTS / (time.perf_counter() - start)
            row(f"`/api/score`, {name}, {CLIENTS} clients", f"{rate:,.0f} a second, {wrong} wrong")
    time_the_hook()


if __name__ == "__main__":
    main()
