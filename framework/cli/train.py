"""`seqlab train`."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Mapping
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from framework.cli.arguments import add_config
from framework.cli.output import print_metrics, print_table, print_text
from framework.core.errors import ConfigError
from framework.core.messages import say

if TYPE_CHECKING:
    from framework.store.run_folder import Run

_EXAMPLES = """examples:
  seqlab train
  seqlab train model=lstm data=imdb cell=gru optimizer.lr=3e-3
  seqlab train model=bidirectional_rnn data=table data.train=reviews.csv data.text=review data.label=label
  seqlab train -m data=digits model=simple_rnn,lstm,gru,vit seed=1,2,3

`seqlab list` shows what there is to choose from. This is a Hydra application; see also --hydra-help."""

# Hydra's other flags, with how many values each takes.
_HYDRA_FLAGS: dict[tuple[str, ...], str | int] = {
    ("--package", "-p"): 1,
    ("--info", "-i"): "?",
    ("--config-name", "-cn"): 1,
    ("--config-path", "-cp"): 1,
    ("--resolve",): 0,
    ("--run", "-r"): 0,
    ("--hydra-help",): 0,
    ("--shell-completion", "-sc"): 0,
}


def configure(parser: ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add_config(parser)
    parser.add_argument("--multirun", "-m", action="store_true", help="sweep over values separated by commas")
    parser.add_argument(
        "--cfg", "-c", choices=["job", "hydra", "all"], help="show the config and stop; `job` checks it"
    )
    for names, count in _HYDRA_FLAGS.items():
        form = {"nargs": "?", "const": True} if count == "?" else {} if count else {"action": "store_true"}
        parser.add_argument(*names, help=SUPPRESS, **form)


def run(arguments: Namespace) -> int:
    if arguments.shell_completion:
        raise ConfigError(
            "There is no tab completion. `seqlab list` shows the groups, and `seqlab list GROUP` the options."
        )
    from framework import runs
    from framework.config.application import is_sweep, run_once, show_what_is_asked
    from framework.config.catalog import CONF
    from framework.config.composition import Request
    from framework.config.resolution import SeveralFolds
    from framework.store.run_folder import RECORD

    names = [name[2:] for name in ("--multirun", "--cfg", *(names[0] for names in _HYDRA_FLAGS))]
    flags = {name: value for name in names if (value := vars(arguments)[name.replace("-", "_")])}
    root = Path(arguments.config_path).expanduser().absolute() if arguments.config_path else CONF
    name = arguments.config_name or "config"
    request = Request(arguments.overrides, arguments.config_dir, arguments.plugins, name, root)
    if show_what_is_asked(request, flags):
        return 0
    if not (arguments.multirun or is_sweep(request)):
        with suppress(SeveralFolds):
            folder = run_once(request, runs.start).dir
            return conclude(folder) if (folder / RECORD).exists() else 0  # Only the first process has a folder.
    from framework.sweeps.starting import start_sweep

    swept = start_sweep(request)
    return conclude(swept) if swept else 0


def conclude(folder: Path, fits_baselines: bool = True) -> int:
    """Show the result of a run or a sweep, and what to type next. Returns the exit status."""
    from framework.cli.compare import show_leaderboard
    from framework.runs import command, shown
    from framework.store.run_folder import SWEEP_RECORD, Run, find_runs
    from framework.tasks import build_task
    from framework.tasks.scoring import in_words

    if (folder / SWEEP_RECORD).exists():
        trials = find_runs(folder)
        print()
        show_leaderboard(trials, folder)
        say(f"Curves: tensorboard --logdir {shown(folder)}")
        return int(not all(trial.is_settled for trial in trials))
    finished = Run(folder)
    record, config = finished.record, finished.config
    print()
    if (samples := record.get("samples")) and samples[0][0]:
        print_table(["input", "prediction", "reference"], samples)
    elif samples:
        print_text(samples[0][1] + "\n")
    task = build_task(config, layers=False)
    print_metrics({name: value for name, value in finished.metrics.items() if not task.baselines_in({name: value})})
    if "signature" in record:
        print(record["signature"])
    for line in in_words(finished.metrics, task.reader.target_kind.unit):
        say(line)
    if task.baselines_in(finished.metrics) or (fits_baselines and not config["trainer"].get("fast_dev_run")):
        _show_baselines(finished, task.main_metric, task.reports)
    example = task.converter.usage
    say(f"\nSaved in {shown(folder)}. Next:")
    say(f"  {command('predict', folder, config['plugins'])} {example}")
    say(f"  tensorboard --logdir {shown(folder)}")
    return 0


def _show_baselines(run: "Run", main: str, higher: Mapping[str, bool]) -> None:
    """What cheap models score on the same rows."""
    from framework.reports.evidence import baselines_of
    from framework.reports.results import Result

    baselines, own = baselines_of(Result.read(run)), run.metrics
    known = {key for scores in baselines.values() for key in scores if key in own}
    named = [run.record["monitor"].removeprefix("val/"), main, *higher]
    if not (metric := next((name for name in named if f"val/{name}" in known), None)):
        return
    keys = [key for key in (f"val/{metric}", f"test/{metric}") if key in known]
    rows = {"this model": own} | baselines
    ranked = sorted(rows, key=lambda name: rows[name][keys[0]], reverse=higher[metric])
    with redirect_stdout(sys.stderr):  # Standard output has the run's own metrics alone.
        print()
        print_table(["on the same rows", *keys], [[name, *(rows[name][key] for key in keys)] for name in ranked])
