"""Start the server, on loopback unless there is a token."""

import ipaddress
import socket
from collections.abc import Callable

import uvicorn

from lungrisk.api.options import Models, Names
from lungrisk.errors import UsageError
from lungrisk.files.stopping import on_stop_signals
from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue

SHORTEST_TOKEN = 16


def run(
    *, host: str, port: int, token: str | None, models: Models, criteria: Names, on_ready: Callable[[str], None]
) -> None:
    _require_a_good_token(host, token)
    name = f"[{host}]" if ":" in host else host
    app = create_app(ServerCatalogue.of(models, criteria), token=token, own_host=name)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"Cannot listen on {name}:{port}: {error.strerror}. Try another --port or --host.") from None
    # Connections inherit this. Without it, each answer waits 40 ms between its header and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    lines = [f"The calculator is at http://{name}:{listener.getsockname()[1]}/  Stop it with Ctrl+C."]
    if token:
        lines.append("Sign in with any name, and the token as the password.")
    if not _is_loopback(host):
        lines.append("Traffic is not encrypted. Put it behind your organisation's HTTPS proxy.")
    # An access log would hold whatever a client put in a URL.
    server = uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", server_header=False, ws="none"))

    def stop() -> None:
        """Requests in hand are finished first, so that each deletes its upload."""
        server.should_exit = True

    with listener, on_stop_signals(stop):
        on_ready("\n".join(lines))
        server.run([listener])


def _require_a_good_token(host: str, token: str | None) -> None:
    if token is not None and len(token) >= SHORTEST_TOKEN and token.isascii():
        return
    cure = f"Set LUNGRISK_TOKEN to a secret of {SHORTEST_TOKEN} or more plain letters and digits"
    if not _is_loopback(host):
        raise UsageError(f"Other computers could reach {host}. {cure}, or leave out --host.")
    if token is not None:
        raise UsageError(f"{cure}.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
