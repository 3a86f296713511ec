"""Answering only under the server's own names, so that another web page in the user's browser cannot query it."""

import ipaddress
import socket
from collections.abc import Collection
from urllib.parse import urlsplit

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send


class OwnOrigin:
    """Middleware for a server that listens on `address`, and that a proxy may offer under other `names`."""

    def __init__(self, app: ASGIApp, address: str, names: Collection[str]) -> None:
        self.app, self.proxies = app, {_host_in(name if "//" in name else f"//{name}") for name in names} - {""}
        self.local = _is_address(address, loopback=True) or address == "localhost"
        machine = () if self.local else (socket.gethostname().lower(), socket.getfqdn().lower())
        self.names = {"localhost", address.lower(), *machine, *self.proxies}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else ""
        await (JSONResponse({"detail": refusal}, 403) if refusal else self.app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> str:
        host, origin = headers.get("host", ""), headers.get("origin")
        # A stranger's page can point its own name at this machine, but it cannot make an address its name.
        if (name := _host_in(f"//{host}")) not in self.names and not _is_address(name, loopback=self.local):
            return "This server does not answer under that name. For a proxy's name, start it with --allow-host NAME."
        if origin is not None and origin.partition("://")[2] != host and _host_in(origin) not in self.proxies:
            return "This server answers only its own page. For a proxy's, start it with --allow-host NAME."
        return ""


def _host_in(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _is_address(name: str, loopback: bool) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback or not loopback
    except ValueError:
        return False
