"""`seqlab serve`."""

import socket
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from framework.cli.arguments import add_model
from framework.core.errors import ConfigError
from framework.core.extras import require
from framework.core.messages import say
from framework.core.options import Count, check_value

# Each flag's field of `Limits`, and what it limits.
_LIMITS = {
    "--max-bytes": ("body_bytes", "the size of a request"),
    "--max-inputs": ("inputs", "the inputs in a request"),
    "--max-characters": ("characters", "the length of one text"),
    "--max-tokens": ("tokens", "the tokens generated for one input"),
    "--max-queue": ("queue", "the requests that may wait"),
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = """example:\n  curl localhost:8000/predict --json '{"inputs": ["a text"]}'"""
    add_model(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; 0.0.0.0 opens it to the network")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one")
    parser.add_argument("--batch-size", type=int, default=64, metavar="N")
    limits = parser.add_argument_group("limits, whose values GET /health shows")
    for flag, (name, purpose) in _LIMITS.items():
        limits.add_argument(flag, dest=name, type=int, metavar="N", help=purpose)


def run(arguments: Namespace) -> None:
    uvicorn, _ = (require(module, "serve", "Serving") for module in ("uvicorn", "fastapi"))
    from framework.api import load
    from framework.serving.app import create_app
    from framework.serving.requests import Limits

    given = {
        name: check_value(flag, Count, getattr(arguments, name))
        for flag, (name, _) in _LIMITS.items()
        if getattr(arguments, name) is not None
    }
    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    app = create_app(model, Limits(**given), check_value("--batch-size", Count, arguments.batch_size))
    with _listening(arguments.host, arguments.port) as listener, suppress(KeyboardInterrupt):
        host, port = listener.getsockname()[:2]
        say(f"Serving {arguments.run} at http://{f'[{host}]' if ':' in host else host}:{port}")
        # On a signal uvicorn answers the requests that it has, and then passes the signal on.
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Cannot listen on {host}, port {port}: {error}. See --host and --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Or each answer would wait 40 ms for its end.
    return listener
