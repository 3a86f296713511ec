"""The `seqlab` command. Each sub-command is a module with `configure` and `run`, and imports lazily."""

import argparse
import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from framework.core.errors import ConfigError, SeqlabError, Stopped, suggest
from framework.core.messages import printable
from framework.core.signals import handling, stop_at_once
from framework.core.version import VERSION

# Each command's module and purpose.
COMMANDS = {
    "train": ("train", "Train a model, or with -m a sweep of them."),
    "auto": ("auto", "Find the best model for some data within a time budget."),
    "resume": ("resume", "Go on with a stopped run or sweep, or extend a finished one."),
    "evaluate": ("evaluate", "Score a saved model."),
    "predict": ("predict", "Apply a saved model to texts, rows or images."),
    "attention": ("attention", "Draw where a saved model attends."),
    "explain": ("explain", "Show which parts of an input decided a prediction."),
    "gates": ("gates", "Draw a recurrent model's gates and state over an input."),
    "gradients": ("gradients", "Draw how far back in time the gradient reaches."),
    "report": ("report", "Write a page on one run, with figures and tables."),
    "compare": ("compare", "Rank runs beside cheap baselines, and write a report."),
    "describe": ("describe", "Show a model's layers, shapes and parameter counts."),
    "inspect": ("inspect", "Show the data as the model will see it."),
    "check": ("check", "Test that components keep their contracts, your own among them."),
    "list": ("listing", "List models, data, components and their options."),
    "import": ("importing", "Convert a Hugging Face checkpoint to a saved model."),
    "export": ("export", "Write a model as ONNX, which runs without torch, or for transformers."),
    "serve": ("serve", "Answer predictions over HTTP."),
}
_FOR_TRAINING = ("torch", "lightning", "hydra", "omegaconf", "safetensors")  # An export's requirements lack them.


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 if done, 2 if the config or data is wrong, and otherwise a failure or stop."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A pipe gets UTF-8, whatever the locale.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if arguments is None:  # Searching the libraries' objects for garbage would take a second at each end of a command.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    try:
        with handling((signal.SIGTERM,), stop_at_once):
            return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except SeqlabError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt as stop:
        print(printable(str(stop)) or "Stopped.", file=sys.stderr)
        return stop.exit_status if isinstance(stop, Stopped) else 128 + signal.SIGINT
    except ModuleNotFoundError as error:
        if (missing := str(error.name).partition(".")[0]) not in _FOR_TRAINING:
            raise
        advice = "This installation can only run exports. For the rest, run `pip install .` in the seqlab checkout."
        print(f"Error: that needs {missing}. {advice}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        print("usage: seqlab COMMAND [...]\n\nSequence models from config files.\n\ncommands:")
        for name, (_, purpose) in COMMANDS.items():
            print(f"  {name:<11}{purpose}")
        print("\nStart with `seqlab train`. Each command has its own --help.")
        return 0
    if arguments[0] == "--version":
        print(f"seqlab {VERSION}")
        return 0
    if arguments[0] not in COMMANDS:
        raise ConfigError(f'There is no command "{arguments[0]}". {suggest(arguments[0], COMMANDS)}')
    module_name, purpose = COMMANDS[arguments[0]]
    module = importlib.import_module(f"framework.cli.{module_name}")
    parser = argparse.ArgumentParser(
        f"seqlab {arguments[0]}", description=purpose, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    module.configure(parser)
    return module.run(parser.parse_intermixed_args(arguments[1:])) or 0
