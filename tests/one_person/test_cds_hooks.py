"""The hook, as a health record would call it. Expected decisions are worked out by hand from each rule."""

import doctest
import json
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from datetime import date
from functools import cache
from pathlib import Path

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from fhir.resources.R4B.operationoutcome import OperationOutcome
from markdown_it import MarkdownIt
from starlette.testclient import TestClient

import lungrisk
from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.hooks import callers
from lungrisk.web.hooks.cards import escaped
from lungrisk.web.hooks.clients import load_clients
from lungrisk.web.hooks.screening import ChartScreener
from lungrisk.web.hooks.service import HookService

TODAY = date(2026, 3, 1)
LOINC, SNOMED, ICD = "http://loinc.org", "http://snomed.info/sct", "http://hl7.org/fhir/sid/icd-10-cm"
SERVICE = "/cds-services/lungrisk"
TOKEN = "made-up-for-this-test"
STORED_CLIENTS = Path(__file__).with_name("stored_hook_clients") / "format_1.toml"
ISSUER, BASE_URL = "https://ehr.example.org/", "https://cds.example.org"
LONG_NAME = "a_very_long_name_" * 3 + "indeed"
OWN_RULES = [
    "schooled: age >= 50 AND education <= 3",
    "relatives: family_lung_cancer_count >= 2",
    f"{LONG_NAME}: age >= 50",
]
SUBJECT = {"reference": "Patient/7"}
ABSENT = object()


def concept(system, code):
    return {"coding": [{"system": system, "code": code}]}


def observation(code, **value):
    fields = {"id": code, "status": "final", "subject": SUBJECT, "effectiveDateTime": "2026-01-10"}
    return {"resourceType": "Observation", "code": concept(LOINC, code), **fields, **value}


def condition(code, system=ICD):
    return {"resourceType": "Condition", "subject": SUBJECT, "code": concept(system, code)}


def procedure(code, day):
    fields = {"status": "completed", "subject": SUBJECT, "performedDateTime": day}
    return {"resourceType": "Procedure", "code": concept(SNOMED, code), **fields}


def bundle(*resources, **fields):
    entries = [{"resource": resource} for resource in resources]
    return {"resourceType": "Bundle", "type": "searchset", "entry": entries, **fields}


def patient(born="1962-05-20", **fields):
    return {"resourceType": "Patient", "id": "7", "gender": "female", "birthDate": born, **fields}


CURRENT = observation("72166-2", valueCodeableConcept=concept(SNOMED, "449868002"))
NEVER = observation("72166-2", valueCodeableConcept=concept(SNOMED, "266919005"))
A_PACK_A_DAY = observation("8663-7", valueQuantity={"value": 1})
FORTY_YEARS = observation("88029-4", valueQuantity={"value": 40, "code": "a"})
FATHER = {
    "resourceType": "FamilyMemberHistory",
    "status": "completed",
    "patient": SUBJECT,
    "relationship": concept("http://terminology.hl7.org/CodeSystem/v3-RoleCode", "FTH"),
    "condition": [{"code": concept(ICD, "C34.9")}],
}
SERVER_ERROR = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "timeout"}]}
NEXT_PAGE = [{"relation": "next", "url": "https://ehr.example.org/page2"}]


def call(**parts):
    """By default, of a woman of 63 who has smoked 20 a day for 40 years."""
    prefetch = dict.fromkeys(("measurements", "conditions", "procedures", "family"))
    prefetch |= {"patient": patient(), "social": bundle(CURRENT, A_PACK_A_DAY, FORTY_YEARS)} | parts
    return {
        "hook": "patient-view",
        "hookInstance": str(uuid.uuid4()),
        "context": {"userId": "Practitioner/3", "patientId": "7"},
        "prefetch": {key: part for key, part in prefetch.items() if part is not ABSENT},
    }


@cache
def catalogue():
    return ServerCatalogue.of(None, OWN_RULES)


def client_of(rule="uspstf2021", assume=None, clients=None, token=None):
    hooks = HookService(ChartScreener.of(catalogue(), rule, assume), clients, today=lambda: TODAY)
    return TestClient(create_app(catalogue(), token=token, hooks=hooks), base_url="http://localhost")


shared_client = cache(client_of)


def has_no_empty_value(value):
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return value not in (None, "", [], {}) and all(map(has_no_empty_value, parts))


def card_for(hook_call, rule="uspstf2021", assume=None):
    answer = shared_client(rule, assume).post(SERVICE, json=hook_call)
    assert answer.status_code == 200, answer.text
    if answer.json() == {"cards": []}:
        return None
    (card,) = answer.json()["cards"]
    assert has_no_empty_value(card)
    assert len(card["summary"]) < 140
    assert not re.search(r"(?i)\byour?\b", card["detail"]), "the reader is not the patient"
    return card


def assert_summary(card, pattern):
    if pattern is None:
        assert card is None
    else:
        assert re.match(pattern, card["summary"]), card["summary"]


def assert_refused(answer, status):
    assert answer.status_code == status, answer.text
    assert has_no_empty_value(answer.json())
    assert OperationOutcome.model_validate(answer.json()).issue[0].severity == "error"


def test_the_manuals_call_gets_the_manuals_answer():
    page = (Path(__file__).parents[2] / "docs/how-to/cds-hooks.md").read_text(encoding="utf-8")
    hook_call, answer = map(json.loads, re.findall(r"```json \S+\n(.*?)```", page, re.DOTALL))
    card, (shown,) = card_for(hook_call), answer["cards"]
    assert doctest.OutputChecker().check_output(shown.pop("detail"), card.pop("detail"), doctest.ELLIPSIS)
    assert card == shown


def test_discovery_asks_for_what_the_reader_uses():
    (service,) = shared_client().get("/cds-services").json()["services"]
    assert (service["hook"], service["id"], has_no_empty_value(service)) == ("patient-view", "lungrisk", True)
    templates = service["prefetch"]
    assert templates.keys() == call()["prefetch"].keys()
    assert templates["procedures"] == "Procedure?patient={{context.patientId}}"
    # Smoking status, pack-years, BMI and a chest CT.
    codes = set(templates["measurements"].partition("&code=")[2].split(","))
    assert {f"{LOINC}|72166-2", f"{SNOMED}|401201003", f"{LOINC}|39156-5", f"{LOINC}|24627-2"} <= codes


@pytest.mark.parametrize(
    ("rule", "parts", "decision", "summary"),
    [
        ("uspstf2021", {}, "invite", r"Eligible for lung cancer screening \(USPSTF 2021\)"),
        ("uspstf2021", {"patient": patient("1976-03-01")}, "invite", "Eligible"),
        ("uspstf2021", {"patient": patient("1976-03-02")}, "no", None),
        ("uspstf2021", {"patient": patient("1940-01-01")}, "no", None),
        ("uspstf2021", {"social": bundle(NEVER)}, "no", None),
        ("uspstf2021", {"social": bundle(CURRENT, A_PACK_A_DAY)}, "ask", "May be.*ask about years smoked"),
        ("uspstf2021", {"social": None}, "ask", "May be.*ask about smoking status"),
        ("nhs_england", {"social": bundle()}, "ask", "May be.*ask about smoking status"),
        ("uspstf2021", {"social": None, "patient": patient("1990-01-01")}, "no", None),
        ("uspstf2021", {"patient": patient(None)}, "ask", "May be.*ask about age"),
        ("uspstf2021", {"patient": patient(deceasedBoolean=True)}, "excluded", None),
        ("uspstf2021", {"conditions": bundle(condition("C34.1"))}, "excluded", None),
        ("uspstf2021", {"procedures": bundle(procedure("169069000", "2025-09-01"))}, "excluded", None),
        ("uspstf2021", {"procedures": bundle(procedure("169069000", "2024-09-01"))}, "invite", "Eligible"),
        ("uspstf2021", {"procedures": bundle(procedure("103735009", "2025-09-01"))}, "excluded", None),
        ("taiwan2025", {"social": bundle(NEVER)}, "no", "Not eligible.* as recorded, but ask about family history"),
        ("taiwan2025", {"social": bundle(NEVER), "family": bundle(FATHER)}, "invite", "Eligible"),
        (LONG_NAME, {}, "invite", "Eligible"),
    ],
)
def test_a_whole_chart_gets_the_decision_of_risk(rule, parts, decision, summary):
    hook_call = call(**parts)
    assert_summary(card_for(hook_call, rule), summary)
    searches = [part for part in hook_call["prefetch"].values() if part and "entry" in part]
    resources = [entry["resource"] for search in searches for entry in search["entry"]]
    record = bundle(hook_call["prefetch"]["patient"], *resources)
    criteria = OWN_RULES if rule == LONG_NAME else rule
    assert lungrisk.risk(fhir=record, as_of=TODAY, criteria=criteria, models=[])[f"{rule}_decision"] == decision


def pack_years(value, day="2026-01-10"):
    fields = {"id": day, "code": concept(SNOMED, "401201003"), "effectiveDateTime": day}
    return observation("", valueQuantity={"value": value}) | fields


def test_a_light_reading_rules_out_only_those_plainly_outside_screening():
    social = bundle(CURRENT, observation("8663-7", valueQuantity={"value": 0.25}))
    assert_summary(card_for(call(social=social)), "Not eligible.* as recorded, but ask about the amount smoked over")
    assert card_for(call(social=social, patient=patient("1990-01-01"))) is None


@pytest.mark.parametrize("day", [None, "2026-09-01"])
@pytest.mark.parametrize(("code", "words"), [("169069000", "a chest CT"), ("103735009", "palliative care")])
def test_an_exclusion_without_a_usable_date_is_in_the_summary(code, words, day):
    event = {name: value for name, value in procedure(code, day).items() if value}
    assert_summary(card_for(call(procedures=bundle(event))), f"May be eligible.*check the date of {words}")


def test_a_cards_figures_do_not_mislead():
    def detail(*readings, rule="uspstf2021"):
        return card_for(call(social=bundle(CURRENT, *readings)), rule)["detail"]

    assert "says 5, which conflicts" in detail(pack_years(40, "2020-01-01"), pack_years(5))
    assert "pack-years 19.96" in detail(pack_years(19.96, "2026-03-01"))
    assert "For usual answers" in detail(FORTY_YEARS, rule="nhs_england")
    assert "% to" not in detail(rule="nhs_england")


GAPS = {
    "absent": ABSENT,
    "an outcome": SERVER_ERROR,
    "an outcome in a Bundle": bundle(SERVER_ERROR),
    "a next page": bundle(link=NEXT_PAGE),
    "short of its total": bundle(total=3),
    "malformed": bundle({"resourceType": "Condition", "code": "C34"}),
    "without an owner": bundle(condition("C34.1") | {"subject": {"identifier": {"value": "7"}}}),
}


@pytest.mark.parametrize("gap", GAPS.values(), ids=GAPS)
@pytest.mark.parametrize("key", ["measurements", "conditions", "procedures"])
def test_a_gap_that_could_hide_an_exclusion_is_in_the_summary(key, gap):
    card = card_for(call(**{key: gap}))
    assert_summary(card, "May be eligible.*part of the chart was not read")
    assert card["detail"].startswith(f"**The list of {key} ")


@pytest.mark.parametrize(
    ("rule", "parts", "summary"),
    [
        # The next page, or a Condition, may show earlier smoking.
        ("uspstf2021", {"social": bundle(NEVER, link=NEXT_PAGE)}, ".*cannot be ruled out"),
        ("uspstf2021", {"social": bundle(NEVER, SERVER_ERROR)}, ".*cannot be ruled out"),
        ("uspstf2021", {"social": bundle(NEVER), "conditions": ABSENT}, ".*cannot be ruled out"),
        ("uspstf2021", {"social": bundle(NEVER), "measurements": ABSENT}, ".*cannot be ruled out"),
        ("uspstf2021", {"social": bundle(NEVER), "procedures": ABSENT, "family": ABSENT}, None),
        ("uspstf2021", {"patient": patient("1990-01-01"), "conditions": ABSENT}, None),
        ("uspstf2021", {"social": None, "procedures": ABSENT}, "May be.*ask about.*not read"),
        ("uspstf2021", {"conditions": bundle(condition("C34.1"), link=NEXT_PAGE)}, None),
        ("uspstf2021", {"family": ABSENT}, "Eligible"),
        (LONG_NAME, {"procedures": ABSENT}, "May be eligible.*check for exclusions"),
        ("taiwan2025", {"social": bundle(NEVER), "family": ABSENT}, "May be.*ask about family history"),
        ("china2024", {"social": bundle(NEVER), "conditions": bundle(condition("I10"), total=2)}, "May be.*ask about"),
        ("relatives", {"family": bundle(FATHER, link=NEXT_PAGE)}, ".*cannot be ruled out"),
        ("relatives", {"family": bundle(FATHER)}, None),
        # No gap: a lone resource, an included one, a warning, and a total that is met.
        ("uspstf2021", {"conditions": condition("I10")}, "Eligible"),
        ("uspstf2021", {"conditions": bundle(condition("I10"), {"resourceType": "Encounter"}, total=1)}, "Eligible"),
        ("uspstf2021", {"procedures": bundle(SERVER_ERROR | {"issue": [{"severity": "warning"}]})}, "Eligible"),
    ],
)
def test_a_gap_is_silent_only_where_it_cannot_matter(rule, parts, summary):
    assert_summary(card_for(call(**parts), rule), summary)


def test_a_card_says_what_of_the_rule_no_record_can_show():
    assert "without a long break" in card_for(call(), "germany2024")["detail"]


def test_what_was_assumed_is_on_the_card():
    assert_summary(card_for(call(), "schooled"), "May be.*ask about education")
    assert_summary(card_for(call(), "schooled", "education=5"), "Not eligible.*but ask about education")
    card = card_for(call(), "schooled", "education=2,sex=male")
    assert_summary(card, "Eligible.*if what was assumed is right")
    (line,) = re.findall("Assumed by this service.*", card["detail"])
    assert ("education" in line, "sex" in line) == (True, False)


def test_no_text_of_the_record_is_on_a_card_and_the_rest_is_escaped():
    markup = "[x](https://ehr.example.org) <b>*y*</b> `z` _w_ &amp; ~~v~~ \\"
    odd = [condition(markup, system=markup), condition("J44.9") | {"id": markup, "recordedDate": markup}]
    weight = observation("29463-7", valueQuantity={"value": 70, "unit": markup})
    detail = card_for(call(conditions=bundle(*odd), measurements=bundle(weight)))["detail"]
    assert "example.org" not in detail
    assert "Not understood: 1 entry" in detail
    render = MarkdownIt("commonmark").enable("strikethrough").parseInline
    assert [(token.type, token.content) for token in render(escaped(markup))[0].children] == [("text", markup)]
    assert "a\\_very\\_long" in card_for(call(), LONG_NAME)["detail"]


def test_the_callers_addresses_are_never_used(monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address))
    monkeypatch.setattr(socket.socket, "connect", lambda *address: attempts.append(address))
    hook_call = call(conditions=bundle(link=NEXT_PAGE), family=ABSENT) | {"fhirServer": ISSUER, "extension": {"a": 1}}
    hook_call["context"]["patientId"] = "Patient/7"
    assert card_for(hook_call)
    assert attempts == []


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (call() | {"prefetch": None}, 412),
        (call(patient=ABSENT), 412),
        (call(patient=None), 412),
        (call(patient=SERVER_ERROR), 412),
        (call(social=ABSENT), 412),
        (call(social=SERVER_ERROR), 412),
        (call(social=bundle(SERVER_ERROR)), 412),
        (call() | {"hook": "order-sign"}, 400),
        (call() | {"context": {}}, 400),
        (call(patient=patient(id="8")), 400),
        (call(patient=patient(1962)), 400),
        (call(conditions=bundle(condition("I10") | {"subject": {"reference": "Patient/8"}})), 400),
        (call(conditions=condition("I10") | {"subject": {"reference": "Patient/8"}}), 400),
        (call(family=bundle(FATHER | {"patient": {"reference": "Patient/8"}})), 400),
        (call(conditions=bundle(patient(id="8"))), 400),
        (call(conditions=bundle(bundle())), 400),
        (call(conditions=CURRENT), 400),
        (call(conditions=[]), 400),
        (b"", 400),
        (b'{"hook": "patient-', 400),
        (b'{"hook": "\xff"}', 400),
        (b'{"other": ' + b"[" * 5000, 400),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else "",
)
def test_a_call_that_cannot_be_answered_is_refused(body, status):
    content = body if isinstance(body, bytes) else json.dumps(body)
    assert_refused(shared_client().post(SERVICE, content=content), status)


def test_paths_sizes_and_hosts():
    client = shared_client()
    for path in ("/cds-services/other", f"{SERVICE}/feedback", "/cds-services/"):
        assert_refused(client.post(path, json=call()), 404)
    assert_refused(client.get(SERVICE), 405)
    body = json.dumps(call()).encode()
    assert client.post(SERVICE, content=body.ljust(20_000_000)).status_code == 200
    assert_refused(client.post(SERVICE, content=body.ljust(20_000_001)), 413)
    assert client.post("/api/score", content=body.ljust(2_000_001)).status_code == 413
    assert client.get("/cds-services", headers={"Host": "elsewhere.example"}).status_code == 400
    assert client.get("/cds-services").headers["cache-control"] == "no-store"


def test_a_failure_is_no_silence_and_logs_no_value(monkeypatch, caplog):
    monkeypatch.setattr("lungrisk.web.hooks.service.card_of", lambda result: float(result.record.values["sex"]))
    assert_refused(shared_client().post(SERVICE, json=call()), 500)
    assert ("ValueError" in caplog.text, "female" in caplog.text) == (True, False)


EC_KEY, UNLISTED_KEY = ec.generate_private_key(ec.SECP384R1()), ec.generate_private_key(ec.SECP384R1())
RSA_KEY = rsa.generate_private_key(65537, 2048)


def jwk_of(key, kid):
    is_ec = isinstance(key, ec.EllipticCurvePublicKey | ec.EllipticCurvePrivateKey)
    return jwt.get_algorithm_by_name("ES384" if is_ec else "RS384").to_jwk(key, as_dict=True) | {"kid": kid}


@pytest.fixture
def clients_file(tmp_path):
    """The stored file, which is never edited, and a second client."""
    path = Path(shutil.copy(STORED_CLIENTS, tmp_path))
    path.write_text(path.read_text() + '[[clients]]\nissuer = "second"\nkeys = "second.json"\n')
    (tmp_path / "ehr.jwks.json").write_text(json.dumps({"keys": [jwk_of(EC_KEY.public_key(), "ec")]}))
    (tmp_path / "second.json").write_text(json.dumps({"keys": [jwk_of(RSA_KEY.public_key(), "rsa")]}))
    return path


def signed(key=EC_KEY, algorithm="ES384", header=None, *, lasts=300, path="/cds-services", **changes):
    now = int(time.time())
    claims = {"iss": ISSUER, "aud": BASE_URL + path, "iat": now, "exp": now + lasts, "jti": str(uuid.uuid4())}
    claims |= {"tenant": "north"} | changes
    payload = json.dumps({name: value for name, value in claims.items() if value is not ABSENT}).encode()
    return {"Authorization": f"Bearer {jwt.PyJWS().encode(payload, key, algorithm, {'kid': 'ec'} | (header or {}))}"}


def signed_by_second(**changes):
    return signed(RSA_KEY, "RS384", {"kid": "rsa"}, **{"iss": "second", "tenant": ABSENT} | changes)


def test_only_a_good_jwt_is_admitted(clients_file, caplog):
    client = client_of(clients=load_clients(clients_file))
    used = signed(jti="once")
    for headers in (used, signed_by_second(jti="once"), signed(aud=["other", f"{BASE_URL}/cds-services"])):
        assert client.get("/cds-services", headers=headers | {"Host": "cds.example.org"}).status_code == 200
    assert client.post(SERVICE, json=call(), headers=signed(path=SERVICE)).json()["cards"]
    faulty = {
        "none": {},
        "not a JWT": {"Authorization": "Bearer a.b.c"},
        "replayed": used,
        "an unlisted key": signed(UNLISTED_KEY),
        "an unlisted kid": signed(header={"kid": "other", "jku": ISSUER}),
        "another issuer's key": signed_by_second(iss=ISSUER, tenant="north"),
        "an unlisted issuer": signed(iss="third"),
        "a list of issuers": signed(iss=[ISSUER]),
        "unsigned": signed(None, "none"),
        "symmetric": signed("s" * 64, "HS384"),
        "another type": signed(header={"typ": "at+jwt"}),
        "another endpoint": signed(path=SERVICE),
        "the Host header's audience": signed(aud="http://localhost/cds-services"),
        "expired": signed(lasts=-120),
        "too long a life": signed(lasts=7200),
        "from the future": signed(iat=int(time.time()) + 200),
        "another tenant": signed(tenant="south"),
        "a jti that is no text": signed(jti=["a"]),
        **{f"no {claim}": signed(**{claim: ABSENT}) for claim in ("iss", "aud", "exp", "iat", "jti", "tenant")},
    }
    answers = {fault: client.get("/cds-services", headers=headers) for fault, headers in faulty.items()}
    assert {fault: answer.status_code for fault, answer in answers.items()} == dict.fromkeys(faulty, 401)
    assert len({answer.text for answer in answers.values()}) == 1
    assert_refused(client.post(SERVICE, json=call()), 401)
    log = "\n".join(record.getMessage() for record in caplog.records if record.name == "lungrisk")
    assert log.count("its iss is not listed") == 1
    assert not re.search("eyJ|third|south", log)


def test_a_flood_flushes_no_jti_and_spares_other_issuers(clients_file, monkeypatch):
    monkeypatch.setattr(callers, "MOST_TOKENS_OF_AN_ISSUER", 3)
    client = client_of(clients=load_clients(clients_file))
    first = signed()
    calls = [first, signed(), signed(), signed(), signed(), first, signed_by_second()]
    statuses = [client.get("/cds-services", headers=headers).status_code for headers in calls]
    assert statuses == [200, 200, 200, 401, 401, 401, 200]
    # A token is still good for a minute after its exp, so its jti is kept for as long.
    late = signed_by_second(lasts=-20)
    assert [client.get("/cds-services", headers=late).status_code for _ in range(2)] == [200, 401]
    later = time.time() + 400
    monkeypatch.setattr("lungrisk.web.hooks.callers.time", type("Clock", (), {"time": lambda: later}))
    assert client.get("/cds-services", headers=signed(lasts=900)).status_code == 200


def test_a_jwt_opens_only_the_hook_and_the_token_only_the_rest(clients_file):
    clients, bearer = load_clients(clients_file), {"Authorization": f"Bearer {TOKEN}"}
    paths = ("/", "/api/models", "/static/calculator.css", "/cds-services-not", "/healthz")
    without_token = client_of(clients=clients)
    assert [without_token.get(path).status_code for path in paths] == [404, 404, 404, 404, 200]
    with_token = client_of(clients=clients, token=TOKEN)
    assert [with_token.get(path, headers=signed(path=path)).status_code for path in paths] == [401, 401, 401, 401, 200]
    assert with_token.get("/api/models", headers=bearer).status_code == 200
    assert with_token.get("/cds-services", headers=signed()).status_code == 200
    assert_refused(with_token.get("/cds-services", headers=bearer), 401)
    without_clients = client_of(token=TOKEN)
    assert_refused(without_clients.get("/cds-services"), 401)
    assert without_clients.get("/cds-services", headers=bearer).status_code == 200


def test_only_listed_origins_may_call_from_a_browser(clients_file):
    def allowed_origin(client, origin, path=SERVICE):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        return client.options(path, headers={"Origin": origin, **asked}).headers.get("access-control-allow-origin")

    client, listed = client_of(clients=load_clients(clients_file), token=TOKEN), "https://ehr.example.org"
    assert allowed_origin(client, listed) == listed
    assert client.get("/cds-services", headers={"Origin": listed}).headers["access-control-allow-origin"] == listed
    assert allowed_origin(client, "https://other.example.org") is None
    assert allowed_origin(client, listed, "/api/score") is None
    assert allowed_origin(shared_client(), listed) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cds-hooks", "uspstf2021", "--host", "0.0.0.0", "--token", TOKEN], "--cds-clients FILE"),
        (["--cds-hooks", "uspstf2012"], "Did you mean uspstf20"),
        (["--cds-hooks", "nlst", "--assume", "education=9"], "education must be"),
        (["--cds-hooks", "nlst", "--codes", "absent.csv"], "absent.csv"),
        (["--cds-hooks", "nlst", "--cds-clients", "absent.toml"], "Cannot read absent.toml"),
        (["--cds-hooks", "nlst", "--cds-clients", "absent.toml", "--token", "short"], "16 or more"),
        (["--assume", "education=4"], "Give --cds-hooks"),
    ],
)
def test_wrong_options_are_refused_before_listening(run, monkeypatch, options, message):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would have listened"))
    done = run("serve", *options)
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format_version = 1", "format_version = 2", "newer lungrisk"),
        ("tenants =", "tenant =", "unknown field `tenant`"),
        ('["north"]', "[]", "length >= 1"),
        ('"https://cds.example.org"', '"https://cds.example.org/cds-services"', "base_url must be"),
        ('["https://ehr.example.org"]', '["*"]', "each origin"),
        ('"second"', f'"{ISSUER}"', "twice"),
        ("[[clients]]", "[[clients", "Correct it"),
    ],
)
def test_a_wrong_clients_file_is_refused(clients_file, old, new, message):
    clients_file.write_text(clients_file.read_text().replace(old, new))
    with pytest.raises(lungrisk.InputError, match=message):
        load_clients(clients_file)


def test_unfit_keys_are_refused(clients_file):
    good = jwk_of(EC_KEY.public_key(), "a")
    key_sets = [
        ([jwk_of(EC_KEY, "a")], "a private key"),
        ([{"kty": "oct", "kid": "a", "k": "c2VjcmV0"}], "cannot be used"),
        ([jwk_of(rsa.generate_private_key(65537, 1024).public_key(), "a")], "cannot be used"),
        ([good | {"alg": "HS384"}], "cannot be used"),
        ([good | {"x": "AAAA"}], "cannot be used"),
        ([good | {"kid": None}], "a kid for each key"),
        ([good, good], "no kid twice"),
        ([good | {"use": "enc"}], "a key for signing"),
    ]
    for keys, message in key_sets:
        clients_file.with_name("second.json").write_text(json.dumps({"keys": keys}))
        with pytest.raises(lungrisk.InputError, match=message):
            load_clients(clients_file)


def test_the_command_serves_a_card_by_a_sites_own_codes_and_logs_nothing(clients_file, tmp_path):
    (tmp_path / "ours.csv").write_text("system,code,variable,value\nurn:ours,lungs,copd,1\n")
    options = ["--cds-hooks", "ours", "-c", "ours: copd", "--codes", "ours.csv", "--cds-clients", clients_file.name]
    command = [sys.executable, "-m", "lungrisk", "serve", "--port", "0", *options]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            hook_call = call(conditions=bundle(condition("lungs", "urn:ours")))
            answer = httpx2.post(address + SERVICE, json=hook_call, headers=signed(path=SERVICE), trust_env=False)
        finally:
            server.terminate()
        assert server.stdout.read() == "The calculator and /api are off. LUNGRISK_TOKEN turns them on.\n"
    assert answer.json()["cards"][0]["summary"] == "Eligible for lung cancer screening (ours)."
