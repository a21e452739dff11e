"""Check the JWT of a call. Keys come only from the configured files, never from a token's `jku`."""

import hashlib
import heapq
import logging
import time
from typing import Any

import jwt

from lungrisk.web.hooks.clients import HookClients

# In seconds. A token that lasts longer would hold its place in the memory of used tokens for as long.
LONGEST_LIFE = 3600
CLOCK_SKEW = 60
MOST_TOKENS_OF_AN_ISSUER = 200_000
_log = logging.getLogger("lungrisk")


class _Refused(Exception):
    """Its text is for the log, so it never quotes a token."""


class UsedTokens:
    """One issuer's. None is forgotten before it expires, so when the memory is full it is new ones that are refused."""

    def __init__(self) -> None:
        self._digests: set[bytes] = set()
        self._soonest_to_expire: list[tuple[float, bytes]] = []

    def add(self, jti: str, expires: float, now: float) -> None:
        while self._soonest_to_expire and self._soonest_to_expire[0][0] < now:
            self._digests.remove(heapq.heappop(self._soonest_to_expire)[1])
        digest = hashlib.blake2b(jti.encode(errors="surrogatepass"), digest_size=16).digest()
        if digest in self._digests:
            raise _Refused("its jti was used before")
        if len(self._digests) >= MOST_TOKENS_OF_AN_ISSUER:
            raise _Refused("its issuer has too many tokens that are yet to expire")
        self._digests.add(digest)
        heapq.heappush(self._soonest_to_expire, (expires, digest))


class CallerCheck:
    """For the event loop alone: it has no lock."""

    def __init__(self, clients: HookClients) -> None:
        self._clients = clients
        self._used = {issuer: UsedTokens() for issuer in clients.by_issuer}
        self._causes_logged: set[str] = set()

    def admits(self, authorization: str, path: str) -> bool:
        try:
            self._check(authorization, audience=self._clients.base_url + path)
        except _Refused as refusal:
            self._log_once(str(refusal))
        except (jwt.PyJWTError, RecursionError) as fault:
            self._log_once(type(fault).__name__)
        else:
            return True
        return False

    def _log_once(self, cause: str) -> None:
        """The caller is told no reason, and whoever sets the service up needs one."""
        if cause not in self._causes_logged:
            self._causes_logged.add(cause)
            _log.warning("A call of the hook was refused: %s. Each cause is logged once.", cause)

    def _check(self, authorization: str, audience: str) -> None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer":
            raise _Refused("it has no bearer token")
        now = time.time()
        claims = self._verified_claims(token.strip(), audience)
        expires = int(claims["exp"])
        if expires > now + LONGEST_LIFE + CLOCK_SKEW:
            raise _Refused("its exp is over an hour away")
        tenants = self._clients.by_issuer[claims["iss"]].tenants
        if tenants is not None and claims.get("tenant") not in tenants:
            raise _Refused("its tenant is not listed")
        self._used[claims["iss"]].add(claims["jti"], expires + CLOCK_SKEW, now)

    def _verified_claims(self, token: str, audience: str) -> dict[str, Any]:
        unverified = jwt.decode_complete(token, options={"verify_signature": False})
        header, issuer = unverified["header"], unverified["payload"].get("iss")
        if not isinstance(issuer, str) or issuer not in self._clients.by_issuer:
            raise _Refused("its iss is not listed")
        key = self._clients.by_issuer[issuer].keys.get(header.get("kid"))
        if key is None:
            raise _Refused("its kid is not among its issuer's keys")
        if str(header.get("typ")).upper() != "JWT":
            raise _Refused("its typ is not JWT")
        return jwt.decode(
            token,
            key.public_key,
            algorithms=key.algorithms,
            audience=audience,
            issuer=issuer,
            leeway=CLOCK_SKEW,
            options={"require": ["iss", "aud", "exp", "iat", "jti"]},
        )
