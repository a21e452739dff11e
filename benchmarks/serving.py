"""Time `risk` from a cold start, and the server under 50 clients at once on loopback."""

import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import heading, lungrisk, measure, row

import lungrisk as library

CLIENTS, REQUESTS = 50, 100
PERSON = {"age": 62, "sex": "male", "race": "white", "education": 4, "bmi": 27, "smoking_status": "current"}
PERSON |= {"cigarettes_per_day": 20, "smoking_years": 40, "copd": 0, "personal_cancer": 0, "family_lung_cancer": 0}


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


def main() -> None:
    # An installed package is compiled; an editable one may not be.
    measure([sys.executable, "-m", "compileall", "-q", str(Path(library.__file__).parent)], ".")
    options = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in PERSON.items())
    heading("one person", "result")
    row("`lungrisk risk`, from a cold start", f"{lungrisk(f'risk {options}', '.', 10).seconds:.2f} s")
    expected = [library.risk(PERSON, cigarettes_per_day=5 + number)["plcom2012_6y"] for number in range(CLIENTS)]
    with subprocess.Popen(
        [sys.executable, "-m", "lungrisk", "serve", "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            port = int(re.findall(r":(\d+)/", server.stderr.readline())[0])
            for name, asked in {"PLCOm2012": {"models": ["plcom2012"]}, "the default models": {}}.items():
                start = time.perf_counter()
                with ThreadPoolExecutor(CLIENTS) as pool:
                    wrong = sum(pool.map(client, [port] * CLIENTS, range(CLIENTS), expected, [asked] * CLIENTS))
                rate = CLIENTS * REQUESTS / (time.perf_counter() - start)
                row(f"`/api/score`, {name}, {CLIENTS} clients", f"{rate:,.0f} a second, {wrong} wrong")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
