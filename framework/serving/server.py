"""The process that listens."""

import asyncio
import socket

import fastapi
import uvicorn

from framework.core.errors import ConfigError

_GRACE_SECONDS, _POLL_SECONDS = 2.0, 0.1


class Server(uvicorn.Server):
    """On a signal it answers the requests that it has, drops clients that stall, and then passes the signal on."""

    def __init__(self, app: fastapi.FastAPI) -> None:
        super().__init__(uvicorn.Config(app, log_level="warning"))
        self._batcher = app.state.batcher

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        watching = asyncio.create_task(self._drop_stalled())
        await super().shutdown(sockets)
        watching.cancel()

    async def _drop_stalled(self) -> None:
        """Once the model has had nothing to do for a while, whoever is left is not sending, or not reading."""
        idle = 0.0
        while idle < _GRACE_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            idle = idle + _POLL_SECONDS if self._batcher.idle else 0.0
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def listening(host: str, port: int) -> socket.socket:
    """A socket that is bound and listens."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on {host}, port {port}: {error}. See --host and --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Or each answer would wait 40 ms for its end.
    return listener
