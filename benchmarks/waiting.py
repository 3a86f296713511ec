"""How long a user waits before work begins: start-up, and preparing data."""

from collections.abc import Iterator

from benchmarks.bench import Bench, BenchmarkError
from benchmarks.report import Comparison
from benchmarks.translation import trained_run

_SENTENCE = "Ein Mann fährt mit dem Fahrrad durch die Stadt."
_RUNS = 3  # In a round.


def in_turns(bench: Bench, commands: dict[str, list[str]]) -> dict[str, list[float]]:
    """The seconds of each of Python's command lines. A first turn fills the system's file cache, and does not count."""
    turns = [[bench.command(*command)[0] for command in commands.values()] for _ in range(1 + _RUNS * bench.rounds)]
    return {name: [turn[index] for turn in turns[1:]] for index, name in enumerate(commands)}


def startup(bench: Bench) -> Iterator[Comparison]:
    """`seqlab --help`, and `seqlab predict` on one line with the Transformer."""
    commands = {
        "torch": ["-c", "import torch"],
        "help": ["-m", "framework", "--help"],
        "predict": ["-m", "framework", "predict", str(trained_run(bench)), _SENTENCE, "--device", bench.device],
    }
    _, imports = bench.command("-X", "importtime", *commands["help"])
    if "torch" in (line.rpartition("|")[2].strip() for line in imports.splitlines()):
        raise BenchmarkError("seqlab --help imports torch.")
    times = in_turns(bench, commands)
    yield Comparison("seqlab --help", "s", times["help"], "import torch", times["torch"], notes="imports no torch")
    yield Comparison("seqlab predict, one line", "s", times["predict"], "import torch", times["torch"], at_most=1.5)


def preparation(bench: Bench) -> Iterator[Comparison]:
    """Preparing IMDB for two trials of a sweep, starting from an empty cache."""
    trials = [["experiment=imdb_lstm", f"cell={cell}"] for cell in ("lstm", "gru")]
    rounds = bench.race({"seqlab": {"worker": "with_seqlab", "do": "prepare", "trials": trials}})["seqlab"]
    first, second = ([figures[trial] for figures in rounds] for trial in "01")
    yield Comparison("Preparing IMDB, second trial", "s", second, "first trial", first, at_most=0.1)
