"""Going on with a sweep. Its folder may be someone else's, so nothing stored in it may name code to run."""

import re
import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from omegaconf import DictConfig

from framework import runs
from framework.config.composition import ConfigDir, Request
from framework.config.hydra_private import context_of
from framework.config.overrides import key_of, quoted
from framework.core.errors import SeqlabError
from framework.core.messages import notice
from framework.core.plugins import load_plugins
from framework.io.storage import read_json, write_json
from framework.store.migrations import check_format, migrate_overrides
from framework.store.run_folder import SWEEP_RECORD, Run
from framework.sweeps.execution import Outcome, run_trial
from framework.sweeps.launching import LAUNCHERS, Dispatcher, Trial, cut_off, require_launcher, stamp
from framework.sweeps.trials import stoppable, trials_of
from framework.training.processes import same_imports

# The launchers' options that only ask for resources. Others, such as `setup`, can hold commands.
_RESOURCES = frozenset(
    "n_jobs pre_dispatch batch_size prefer verbose timeout max_nbytes mmap_mode name comment partition qos account "
    "constraint exclude nodes tasks_per_node cpus_per_task cpus_per_gpu gpus_per_node gpus_per_task gres mem_gb "
    "mem_per_cpu mem_per_gpu timeout_min signal_delay_s max_num_timeout array_parallelism stderr_to_stdout".split()
)
_PLAIN = re.compile(r"[\w .,:*&|\[\]-]*")  # One line of an sbatch script, with no interpolation.


def resume_sweep(folder: Path, overrides: Sequence[str], plugins: Sequence[str], config_dir: ConfigDir = None) -> None:
    """Run the trials that are not done, with the sweep's launcher. With overrides, which may extend them, all."""
    record = read_json(folder / SWEEP_RECORD)
    check_format(record, folder / SWEEP_RECORD)
    for_launcher = [override for override in overrides if re.match(r"hydra[./]launcher\b", key_of(override))]
    overrides = [override for override in overrides if override not in for_launcher]
    search = None
    if "search" in record:
        from framework.sweeps.adaptive import ResumedSearch

        record["search"]["overrides"] = migrate_overrides(record["search"]["overrides"])
        search = ResumedSearch(folder, record, overrides, plugins, config_dir)
        overrides = search.for_trials
    left = [run for run in trials_of(folder) if run.config and (overrides or run.status != "done")]
    left.sort(key=cut_off)  # A trial that took the whole process down with it may do so again.
    for run in left:
        runs.stored_config(run, overrides, plugins)  # What is wrong with the overrides is said once, and first.
    if not (left or (search and search.unfinished)):
        notice("No trial is left to run.")
        return
    if not any(key_of(override) == "hydra/launcher" for override in for_launcher):
        for_launcher[:0] = stored_launcher(record.get("launcher"))
    launch = partial(_dispatcher, Request(for_launcher, config_dir), folder, plugins)
    dispatcher, before = launch(overrides), {run: stamp(run) for run in left}
    Outcome.awaited = True
    # A worker would otherwise import from the working folder, which may be this sweep's.
    with stoppable(folder, plugins, dispatcher.elsewhere), env_override(same_imports()):
        write_json(folder / SWEEP_RECORD, record | {"launcher": dispatcher.record})
        dispatcher.run([Trial(run, []) for run in left])
        if search:
            search.finish(launch(search.options["resumed_with"]))
    # The leaderboard would not show it.
    if refused := [run.dir.name for run in left if run.status == "done" and stamp(run) == before[run]]:
        raise SeqlabError(f"These trials could not be extended, and are as they were: {', '.join(refused)}.")


def stored_launcher(stored: Any) -> list[str]:
    """The overrides for the launcher in a sweep's record, as far as it can be trusted. An old sweep has none."""
    if not isinstance(stored, dict) or not isinstance(stored.get("options"), dict):
        return []
    if (name := stored.get("name")) not in LAUNCHERS.values():
        notice(f'The trials run one after the other. To use the launcher "{name}" again, add hydra/launcher=NAME.')
        return []
    overrides = [f"hydra/launcher={name}"]
    for option, value in stored["options"].items():
        if option in _RESOURCES and isinstance(value, str | int | float | None) and _PLAIN.fullmatch(str(value)):
            text = quoted(value) if isinstance(value, str) else "null" if value is None else value
            overrides.append(f"hydra.launcher.{option}={text}")
        elif value:
            notice(f"hydra.launcher.{option} is not read from a stored sweep, as it could name code. Type it again.")
    return overrides


def _dispatcher(request: Request, folder: Path, plugins: Sequence[str], overrides: Sequence[str]) -> Dispatcher:
    require_launcher(request.overrides)
    config = request.compose()
    if "submitit_folder" in config.hydra.launcher:  # submitit unpickles what it finds there.
        config.hydra.launcher.submitit_folder = f"${{hydra.sweep.dir}}/.submitit/resumed-{secrets.token_hex(6)}/%j"
    job = partial(_resumed_trial, list(overrides), list(plugins))
    return Dispatcher.open(context_of(request.hydra, config), job, config, folder)


def _resumed_trial(overrides: list[str], plugins: list[str], _: DictConfig) -> float | None:
    """What the launcher runs. The trial's config is the one in its folder."""
    load_plugins(plugins)
    run = Run(Path(HydraConfig.get().runtime.output_dir))
    return run_trial(run, runs.stored_config(run, overrides, plugins))
