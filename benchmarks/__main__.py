"""`python -m benchmarks`: a Markdown table of seqlab's speed beside its peers'."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import torch

from benchmarks import cells, encoders, mixers, paths, shipping, sweeps, translation, waiting
from benchmarks.bench import Bench, BenchmarkError
from benchmarks.report import HEADER
from framework.core.errors import SeqlabError

ROWS = {
    row.__name__: row
    for row in (
        *(translation.transformer, translation.bfloat16, translation.lstm, translation.beam),
        *(sweeps.sweep, sweeps.tuning, cells.cells, mixers.mixers, paths.paths, paths.search_paths),
        *(encoders.bert, encoders.vit, encoders.llama, waiting.startup, waiting.preparation),
        *(shipping.export, shipping.minilm, shipping.server),
    )
}


def _arguments() -> argparse.Namespace:
    rows = "\n".join(f"  {name:<14}{row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks", epilog=f"rows:\n{rows}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the rows to measure; the default is all")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="how often each ratio is measured (default 3)")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="the default is one for each core")
    parser.add_argument("--run", type=Path, help="a trained experiment=speed_transformer; otherwise one is trained")
    parser.add_argument(
        "--clock", choices=("wall", "cpu"), default="wall", help="cpu, with one thread, suits a busy machine"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}. The rows are {', '.join(ROWS)}.")
    if min(arguments.rounds, arguments.threads) < 1:
        parser.error("--rounds and --threads must be at least 1.")
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("--device cuda: torch finds no GPU.")
    return arguments


def _hardware(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    details = Path("/proc/cpuinfo")
    lines = details.read_text(encoding="utf-8").splitlines() if details.is_file() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return f"{next(names, platform.processor())} ({torch.backends.cpu.get_cpu_capability()})"


def main() -> int:
    """Measure the rows and print each as it is done. A missed goal is a result; only a failure sets the status."""
    arguments, status = _arguments(), 0
    with tempfile.TemporaryDirectory(prefix="seqlab-benchmark-") as folder:
        run = arguments.run and arguments.run.expanduser().absolute()
        bench = Bench(Path(folder), arguments.device, arguments.threads, arguments.rounds, arguments.clock, run)
        print(
            f"{_hardware(bench.device)}; threads: {bench.threads}; torch {torch.__version__}; rounds: {bench.rounds}; "
            f"{bench.clock} time. The limit, in matrix multiplication: {bench.limit / 1e9:,.0f} GFLOP/s.\n\n{HEADER}"
        )
        for name in arguments.rows or ROWS:
            try:
                for comparison in ROWS[name](bench):
                    print(comparison, flush=True)
            except (BenchmarkError, SeqlabError) as error:
                print(f"Error in {name}: {error}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    raise SystemExit(main())
