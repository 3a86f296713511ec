"""`seqlab serve`."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from framework.cli.arguments import add_model
from framework.core.extras import require
from framework.core.messages import say
from framework.core.options import Count, check_value

# Each flag's field of `Limits`, and what it limits.
_LIMITS = {
    "--max-bytes": ("body_bytes", "the size of a request"),
    "--max-inputs": ("inputs", "the inputs in a request"),
    "--max-rows": ("rows", "the inputs in a file that is dropped on the page"),
    "--max-characters": ("characters", "the length of one text"),
    "--max-tokens": ("tokens", "the tokens generated for one input"),
    "--max-queue": ("queue", "the requests that may wait"),
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = """example:\n  curl localhost:8000/predict --json '{"inputs": ["a text"]}'"""
    add_model(parser)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on; 0.0.0.0 opens it to the network")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="also answer under this name, such as a proxy's",
    )
    parser.add_argument(
        "--examples", metavar="FILE", help="offer this file's first inputs on the page, instead of made-up ones"
    )
    parser.add_argument(
        "--min-probability", type=float, metavar="P", help="give no answer whose probability is below this"
    )
    parser.add_argument("--batch-size", type=int, default=64, metavar="N")
    limits = parser.add_argument_group("limits, whose values GET /health shows")
    for flag, (name, purpose) in _LIMITS.items():
        limits.add_argument(flag, dest=name, type=int, metavar="N", help=purpose)


def run(arguments: Namespace) -> None:
    for module in ("uvicorn", "fastapi", "jinja2"):
        require(module, "serve", "Serving")
    from framework.api import load
    from framework.serving.app import create_app
    from framework.serving.examples import examples_in
    from framework.serving.requests import Limits
    from framework.serving.server import Server, listening

    given = {
        name: check_value(flag, Count, vars(arguments)[name])
        for flag, (name, _) in _LIMITS.items()
        if vars(arguments)[name] is not None
    }
    model = load(arguments.run, plugins=arguments.plugins, device=arguments.device)
    batch_size = check_value("--batch-size", Count, arguments.batch_size)
    examples = [] if arguments.examples is None else examples_in(model, arguments.examples)
    place = arguments.host, arguments.allow_host
    app = create_app(model, Limits(**given), batch_size, *place, examples, arguments.min_probability)
    with listening(arguments.host, arguments.port) as listener, suppress(KeyboardInterrupt):
        host, port = listener.getsockname()[:2]
        say(f"Serving {arguments.run} at http://{f'[{host}]' if ':' in host else host}:{port}")
        Server(app).run([listener])
