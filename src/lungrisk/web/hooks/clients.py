"""The file of --cds-clients: who may call the service, and by which keys."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import jwt
import msgspec

from lungrisk.errors import InputError

FORMAT_VERSION = 1
_FEWEST_RSA_BITS = 2048
# By a key's type and curve. None is symmetric.
_ALGORITHMS = {
    ("EC", "P-256"): ("ES256",),
    ("EC", "P-384"): ("ES384",),
    ("EC", "P-521"): ("ES512",),
    ("RSA", None): ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
}
_ORIGIN = r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?"
_NOT_EMPTY = msgspec.Meta(min_length=1)


class _ClientTable(msgspec.Struct, forbid_unknown_fields=True):
    issuer: Annotated[str, _NOT_EMPTY]
    keys: Annotated[str, _NOT_EMPTY]
    tenants: Annotated[list[str], _NOT_EMPTY] | None = None


class _ClientsFile(msgspec.Struct, forbid_unknown_fields=True):
    format_version: int
    base_url: str
    clients: Annotated[list[_ClientTable], _NOT_EMPTY]
    origins: list[str] = []


class _KeyFacts(msgspec.Struct):
    kty: str
    kid: str
    crv: str | None = None
    alg: str | None = None
    # Only a private key has this.
    d: str | None = None


class _KeySet(msgspec.Struct):
    keys: list[dict[str, Any]]


@dataclass(frozen=True)
class SigningKey:
    public_key: Any
    algorithms: tuple[str, ...]


@dataclass(frozen=True)
class HookClient:
    # By `kid`.
    keys: Mapping[str, SigningKey]
    # None for any tenant, or none.
    tenants: list[str] | None


@dataclass(frozen=True)
class HookClients:
    # What comes before /cds-services in the address that clients call.
    base_url: str
    by_issuer: Mapping[str, HookClient]
    # Of the web pages that may call from a browser.
    origins: list[str]


def load_clients(path: Path) -> HookClients:
    settings = _settings_in(path)
    base_url = settings.base_url.rstrip("/")
    if not re.fullmatch(rf"(?i){_ORIGIN}(/[^\s?#]*)?", base_url) or base_url.endswith("/cds-services"):
        raise InputError(f"{path}: base_url must be the address before /cds-services, as in https://cds.example.org.")
    if not all(re.fullmatch(_ORIGIN, origin) for origin in settings.origins):
        raise InputError(f"{path}: write each origin in full, in lower case and with no path: https://ehr.example.org.")
    by_issuer = {}
    for client in settings.clients:
        if client.issuer in by_issuer:
            raise InputError(f"{path} has the issuer {client.issuer} twice. Put all its keys in one JWK Set.")
        by_issuer[client.issuer] = HookClient(_signing_keys_in(path.parent / client.keys), client.tenants)
    return HookClients(base_url, by_issuer, settings.origins)


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"{path} is not in UTF-8. Save it as UTF-8.") from None


def _settings_in(path: Path) -> _ClientsFile:
    try:
        tables = tomllib.loads(_text_of(path))
        if tables.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{path} must have format_version = {FORMAT_VERSION}. A later one needs a newer lungrisk.")
        return msgspec.convert(tables, _ClientsFile)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as fault:
        raise InputError(f"{path}: {fault}. Correct it; the manual's page on CDS Hooks has an example.") from None


def _signing_keys_in(path: Path) -> dict[str, SigningKey]:
    try:
        key_set = msgspec.json.decode(_text_of(path), type=_KeySet)
        for_signing = [jwk for jwk in key_set.keys if jwk.get("use", "sig") == "sig"]
        described = [(jwk, msgspec.convert(jwk, _KeyFacts)) for jwk in for_signing]
    except msgspec.DecodeError as fault:
        raise InputError(f'{path} must be a JWK Set, {{"keys": […]}}, with a kid for each key: {fault}.') from None
    keys = {facts.kid: _signing_key(jwk, facts, path) for jwk, facts in described}
    if not keys or len(keys) < len(described):
        raise InputError(f"{path} must have a key for signing, and no kid twice. Ask the client for its JWK Set.")
    return keys


def _signing_key(jwk: dict[str, Any], facts: _KeyFacts, path: Path) -> SigningKey:
    if facts.d is not None:
        raise InputError(f"{path}: the key {facts.kid} is a private key. Ask the client for its public key alone.")
    unfit = InputError(
        f"{path}: the key {facts.kid} cannot be used. Ask the client for a public key of EC (P-256, P-384 or P-521), "
        f"or of RSA with {_FEWEST_RSA_BITS} bits or more."
    )
    algorithms = tuple(name for name in _ALGORITHMS.get((facts.kty, facts.crv), ()) if facts.alg in (None, name))
    if not algorithms:
        raise unfit
    try:
        public_key = jwt.PyJWK(jwk, algorithms[0]).key
    except jwt.PyJWTError:
        # Its message may quote the key.
        raise unfit from None
    if facts.kty == "RSA" and public_key.key_size < _FEWEST_RSA_BITS:
        raise unfit
    return SigningKey(public_key, algorithms)
