"""Start the server, on loopback unless every caller is checked."""

import ipaddress
import socket
from collections.abc import Callable
from typing import TYPE_CHECKING

import uvicorn

from lungrisk.api.options import Assume, FilePath, Models, Names, as_path
from lungrisk.errors import UsageError
from lungrisk.files.stopping import on_stop_signals
from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.guard import HOOKS_PATH

if TYPE_CHECKING:
    from lungrisk.web.hooks.service import HookService

SHORTEST_TOKEN = 16


def run(
    *,
    host: str,
    port: int,
    token: str | None,
    models: Models,
    criteria: Names,
    cds_hooks: str | None,
    cds_clients: FilePath | None,
    assume: Assume,
    codes: Names,
    on_ready: Callable[[str], None],
) -> None:
    if cds_hooks is None and (cds_clients is not None or assume or codes):
        raise UsageError("--cds-clients, --assume and --codes are for the hook. Give --cds-hooks RULE too.")
    if cds_hooks is not None and cds_clients is None and not _is_loopback(host):
        raise UsageError(
            f"Other computers could reach {host}, and a health record proves who it is by a JWT, not by the token. "
            "List those that may call with --cds-clients FILE, or leave out --host."
        )
    serves_only_the_hook = cds_clients is not None and token is None
    if not serves_only_the_hook:
        _require_a_good_token(host, token)
    catalogue = ServerCatalogue.of(models, criteria)
    hooks = None if cds_hooks is None else _hook_service(catalogue, cds_hooks, cds_clients, assume, codes)
    name = f"[{host}]" if ":" in host else host
    app = create_app(catalogue, token=token, own_host=name, hooks=hooks)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"Cannot listen on {name}:{port}: {error.strerror}. Try another --port or --host.") from None
    # Connections inherit this. Without it, each answer waits 40 ms between its header and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    lines = _greeting(f"http://{name}:{listener.getsockname()[1]}", token, hooks)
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


def _hook_service(
    catalogue: ServerCatalogue, rule: str, clients_file: FilePath | None, assume: Assume, codes: Names
) -> "HookService":
    # A server without the hook starts sooner without these.
    try:
        from lungrisk.web.hooks.clients import load_clients
        from lungrisk.web.hooks.screening import ChartScreener
        from lungrisk.web.hooks.service import HookService
    except ModuleNotFoundError:
        raise UsageError('--cds-hooks needs PyJWT: pip install "lungrisk[web]"') from None
    clients = None if clients_file is None else load_clients(as_path(clients_file))
    service = HookService(ChartScreener.of(catalogue, rule, assume, codes), clients)
    service.warm_up()
    return service


def _greeting(address: str, token: str | None, hooks: "HookService | None") -> list[str]:
    lines = [f"The calculator is at {address}/  Stop it with Ctrl+C."]
    if token:
        lines.append("Sign in with any name, and the token as the password.")
    if hooks is None:
        return lines
    hook_line = f"CDS Hooks, by {hooks.screener.rule_name}, is at {address}{HOOKS_PATH}"
    if hooks.clients is not None and token is None:
        return [f"{hook_line}  Stop it with Ctrl+C.", "The calculator and /api are off. LUNGRISK_TOKEN turns them on."]
    return [*lines, hook_line]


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
