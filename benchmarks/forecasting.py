"""Forecasts of many series by seqlab and its peers, all scored by this script; and how seqlab's cost grows.

    python -m benchmarks.forecasting monthly quarterly hourly weekly --by linear auto AutoETS --peers ENV/bin/python
    python -m benchmarks.forecasting --cost 50 500

`monthly` and `quarterly` are the tourism competition's series, in `$SEQLAB_DATA/tourism` as `NAME_history.csv.gz` and
`NAME_future.csv.gz` with the columns `series`, `date` and `value`. `hourly` and `weekly` are generated. The peers'
environment needs `statsforecast`, and for `AutoGluon`, `autogluon.timeseries`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

SEQLAB = [sys.executable, "-c", "import sys; from framework.cli import main; sys.exit(main())"]
PEERS = ("SeasonalNaive", "AutoETS", "AutoTheta", "AutoGluon")
COLUMNS = ["series", "date", "forecast", "lower", "upper"]


class Shape(NamedTuple):
    frequency: str
    season: int
    horizon: int


SETS = {
    "monthly": Shape("MS", 12, 24),
    "quarterly": Shape("QS", 4, 8),
    "hourly": Shape("h", 24, 48),
    "weekly": Shape("W-MON", 52, 13),
}


def generated(name: str, count: int, shortest: int, longest: int) -> pd.DataFrame:
    """Sizes spread over five powers of ten. Each series has its own season, wandering level and amount of noise."""
    rng, (frequency, season, _), frames = np.random.default_rng(0), SETS[name], []
    for number in range(count):
        steps, size = np.arange(rng.integers(shortest, longest + 1)), 10 ** rng.uniform(1, 6)
        noise = 10 ** rng.uniform(-2, -1) * (size / 1000) ** -0.15
        waves = [rng.uniform(0, 0.4) / n * np.sin(2 * np.pi * (n * steps / season + rng.random())) for n in (1, 2, 3)]
        weekend = rng.uniform(0, 0.2) * (steps // 24 % 7 > 4) * (name == "hourly") * (number % 2)
        level = rng.normal(rng.normal(0, noise / 100), noise / 5, len(steps)).cumsum()
        values = size * np.exp(sum(waves) - weekend + level + noise * rng.standard_t(6, len(steps)))
        dates = pd.date_range(end="2024-12-30", periods=len(steps), freq=frequency)
        frames.append(pd.DataFrame({"series": f"s{number}", "date": dates, "value": values.round(2)}))
    return pd.concat(frames, ignore_index=True)


def cut(frame: pd.DataFrame, steps: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each series before its last steps, and those."""
    last = frame.groupby("series").cumcount(ascending=False) < steps
    return frame[~last], frame[last]


def load(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The history and the future."""
    if name in ("hourly", "weekly"):
        sizes = {"hourly": (414, 748, 1008), "weekly": (200, 160, 420)}[name]
        return cut(generated(name, *sizes), SETS[name].horizon)
    folder = Path(os.environ["SEQLAB_DATA"], "tourism")
    history, future = (pd.read_csv(folder / f"{name}_{n}.csv.gz", parse_dates=["date"]) for n in ("history", "future"))
    return history, future


def run(command: list[str], folder: Path) -> tuple[float, float]:
    """The CPU seconds and the most megabytes of a command, on one thread and with an empty cache."""
    with tempfile.TemporaryDirectory() as cache, open(folder / "log.txt", "a", encoding="utf-8") as log:
        own = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "SEQLAB_CACHE": cache}
        process = subprocess.Popen(command, env=os.environ | own, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "log.txt").read_text(encoding="utf-8")[-3000:])
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def by_seqlab(name: str, folder: Path, horizon: int, minutes: float) -> tuple[float, float]:
    """`auto`, or a model with its defaults."""
    history, model = str(folder / "history.csv"), str(folder / "run")
    data = f"data=series data.id=series data.time=date data.target=value data.horizon={horizon}".split()
    job = ["auto", f"--minutes={minutes}"] if name == "auto" else ["train", f"model={name}"]
    training = run([*SEQLAB, *job, *data, f"data.train={history}", f"run_dir={model}"], folder)
    predicting = run([*SEQLAB, "predict", model, "--input", history, "--output", str(folder / "next.csv")], folder)
    return training[0] + predicting[0], max(training[1], predicting[1])


def scores(history: pd.DataFrame, future: pd.DataFrame, forecasts: pd.DataFrame, season: int) -> list[str]:
    """MASE, sMAPE, and the 80% interval's coverage: in all, by quarter of the series' size, and by step."""
    rows, past = future.merge(forecasts, on=["series", "date"], validate="1:1"), history.groupby("series")["value"]
    assert len(rows) == len(future), "A forecast is missing."
    errors, naive = (rows["value"] - rows["forecast"]).abs(), past.apply(lambda own: own.diff(season).abs().mean())
    mase = (errors.groupby(rows["series"]).mean() / naive).mean()
    smape = (200 * errors / (rows["value"].abs() + rows["forecast"].abs())).fillna(0).mean()
    inside = 100 * rows["value"].between(rows["lower"], rows["upper"])
    groups = rows["series"].map(pd.qcut(past.mean(), 4, labels=False)), rows.groupby("series").cumcount()
    ranges = (f"{own.min():.0f} to {own.max():.0f}" for own in (inside.groupby(group).mean() for group in groups))
    return [f"{mase:.3f}", f"{smape:.2f}", f"{inside.mean():.1f}", *ranges]


def compare(name: str, system: str, folder: Path, arguments: argparse.Namespace) -> list[str]:
    """A row of the table."""
    (history, future), shape, start = load(name), SETS[name], time.monotonic()
    if arguments.past:
        history, future = cut(history, shape.horizon)
    history.to_csv(folder / "history.csv", index=False)
    if system in PEERS:
        worker = Path(__file__).parent / "workers" / "with_forecasters.py"
        words = (worker, system, folder / "history.csv", folder / "next.csv", *shape, 60 * arguments.minutes)
        seconds, _ = run([arguments.peers, *map(str, words)], folder)
    else:
        seconds, _ = by_seqlab(system, folder, shape.horizon, arguments.minutes)
    forecasts = pd.read_csv(folder / "next.csv", header=0, names=COLUMNS, usecols=range(5), parse_dates=["date"])
    times = f"{seconds:.0f}", f"{time.monotonic() - start:.0f}"
    return [name, system, *scores(history, future, forecasts, shape.season), *times]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.forecasting")
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--by", nargs="+", default=["auto"], help=f"auto, a model of seqlab's, {', '.join(PEERS)}")
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON")
    parser.add_argument("--minutes", type=float, default=5, help="for auto and AutoGluon")
    parser.add_argument("--past", action="store_true", help="score the end of the history, to choose settings on")
    parser.add_argument("--cost", nargs="+", type=int, default=[], metavar="N", help="time N series of 2,000 hours")
    parser.add_argument("--output", type=Path, default=Path("outputs/forecasting"), help="a new folder for the runs")
    arguments = parser.parse_args()
    if arguments.sets:
        print(
            "| Series | By | MASE | sMAPE | Coverage | By size | By step | CPU seconds | Seconds |\n" + "|---" * 9 + "|"
        )
    for name in arguments.sets:
        for system in arguments.by:
            (folder := arguments.output / f"{name}_{system}").mkdir(parents=True)
            print(f"| {' | '.join(compare(name, system, folder, arguments))} |", flush=True)
    for count in arguments.cost:
        (folder := arguments.output / f"cost_{count}").mkdir(parents=True)
        generated("hourly", count, 2000, 2000).to_csv(folder / "history.csv", index=False)
        seconds, megabytes = by_seqlab("linear", folder, SETS["hourly"].horizon, arguments.minutes)
        print(f"{count:,} series of 2,000 steps: {seconds:.0f} CPU seconds, {megabytes:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
