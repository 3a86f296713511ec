"""Going on with a sweep. Its folder may be someone else's, so nothing stored in it may name code to run."""

import re
import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.utils import env_override
from omegaconf import DictConfig, open_dict

from framework import runs
from framework.config.catalog import CONF
from framework.config.composition import ConfigDir, Request
from framework.config.hydra_private import context_of
from framework.config.overrides import key_of, quoted
from framework.config.resolution import absolute
from framework.core.errors import SeqlabError
from framework.core.messages import notice, say
from framework.io.storage import read_json, write_json
from framework.store.inputs import refuse_unknown_files
from framework.store.migrations import check_format, chose_its_model, earlier_configs, migrate_proposal
from framework.store.run_folder import SWEEP_RECORD
from framework.sweeps.amending import amend
from framework.sweeps.execution import TrialJob
from framework.sweeps.launching import LAUNCHERS, Dispatcher, require_launcher, stamp
from framework.sweeps.planning import Planner
from framework.sweeps.scheduler import run_trials, stoppable
from framework.sweeps.search import SweepSearch
from framework.sweeps.starting import search_class
from framework.sweeps.trials import Trial, cut_off, trials_of
from framework.training.processes import same_imports

# The launchers' options that only ask for resources. Others, such as `setup`, can hold commands.
_RESOURCES = frozenset(
    "n_jobs pre_dispatch batch_size prefer verbose timeout max_nbytes mmap_mode name comment partition qos account "
    "constraint exclude nodes tasks_per_node cpus_per_task cpus_per_gpu gpus_per_node gpus_per_task gres mem_gb "
    "mem_per_cpu mem_per_gpu timeout_min signal_delay_s max_num_timeout array_parallelism stderr_to_stdout".split()
)
_PLAIN = re.compile(r"[\w .,:*&|\[\]-]*")  # One line of an sbatch script, with no interpolation.


def resume_sweep(folder: Path, overrides: Sequence[str], plugins: Sequence[str], config_dir: ConfigDir = None) -> None:
    """Run the trials that are not done, with the sweep's launcher. Overrides extend all trials, or add new ones."""
    record = read_json(folder / SWEEP_RECORD)
    check_format(record, folder / SWEEP_RECORD)
    for_launcher = [override for override in overrides if re.match(r"hydra[./]launcher\b", key_of(override))]
    trials = trials_of(folder)
    changes, added = amend(record, [override for override in overrides if override not in for_launcher], trials)
    extended = [run for run in trials if changes and run.status == "done" and run.record.get("role") != "tuning"]
    left = [run for run in trials if run.config and (run in extended or not run.is_settled)]
    left.sort(key=cut_off)  # A trial that took the whole process down with it may do so again.
    for run in left:
        runs.stored_config(run, changes, plugins)  # What is wrong with the overrides is said once, and first.
    search = _unfinished_search(record, folder, plugins, config_dir, bool(added))
    if search and added:
        say(search.check())
    if not (left or search):
        notice("No trial is left to run.")
        return
    if not any(key_of(override) == "hydra/launcher" for override in for_launcher):
        for_launcher[:0] = stored_launcher(record.get("launcher"))
    request, before = Request(for_launcher, config_dir), {run: stamp(run) for run in left}
    dispatcher = _dispatcher(request, folder, TrialJob(plugins, changes))
    # A worker would otherwise import from the working folder, which may be this sweep's.
    with stoppable(folder, plugins, dispatcher.elsewhere), env_override(same_imports()):
        write_json(folder / SWEEP_RECORD, record | {"launcher": dispatcher.record})
        dispatcher.run([Trial(run, []) for run in left])
        if search:  # The stored overrides stay away from the launcher, which would obey Hydra's own.
            later = _dispatcher(request, folder, TrialJob(plugins, search.options["resumed_with"], overrides))
            admit = partial(refuse_unknown_files, folder=folder, typed=overrides)
            run_trials(folder, search, lambda new: later.run([Trial(run, []) for run, _ in new]), later.at_once, admit)
    # The leaderboard would not show it.
    if refused := [run.dir.name for run in left if run.status == "done" and stamp(run) == before[run]]:
        raise SeqlabError(f"These trials could not be extended, and are as they were: {', '.join(refused)}.")


def _unfinished_search(
    record: dict[str, Any], folder: Path, plugins: Sequence[str], config_dir: ConfigDir, widened: bool
) -> SweepSearch | None:
    """The sweep's search, if it has trials left to propose. Only then are the user's configs needed again."""
    if not (options := record.get("search")):
        return None
    if config_dir:
        options["config_dirs"] = [absolute(str(config_dir))]
    kind = search_class(record["sweeper"])
    if not widened and kind.is_complete(options, trials_of(folder)):
        return None
    config_dir = options["config_dirs"][-1] if options["config_dirs"] else None
    root = options["config_name"], Path(options.get("config_path") or CONF)
    version = record["format_version"]
    request = Request([], config_dir, plugins, *root, chose_its_model(version), earlier_configs(version))

    def compose(overrides: list[str]) -> DictConfig:
        config = request.compose(overrides)
        config.hydra.sweep.subdir = options.get("subdir", "${hydra.job.num}")
        with open_dict(config.data):
            config.data.pop("download", None)
            migrate_proposal(config.data, version)
        return config

    return kind(options, request.hydra.config_loader, Planner(compose, Path(options["started_in"])))


def stored_launcher(stored: Any) -> list[str]:
    """The overrides for the launcher in a sweep's record, as far as it can be trusted. An old sweep has none."""
    if not isinstance(stored, dict) or not isinstance(stored.get("options"), dict):
        return ["hydra/launcher=basic"]
    if (name := stored.get("name")) not in LAUNCHERS.values():
        notice(f'The trials run one after the other. To use the launcher "{name}" again, add hydra/launcher=NAME.')
        return ["hydra/launcher=basic"]
    overrides = [f"hydra/launcher={name}"]
    for option, value in stored["options"].items():
        if option in _RESOURCES and isinstance(value, str | int | float | None) and _PLAIN.fullmatch(str(value)):
            text = quoted(value) if isinstance(value, str) else "null" if value is None else value
            overrides.append(f"hydra.launcher.{option}={text}")
        elif value:
            notice(f"hydra.launcher.{option} is not read from a stored sweep, as it could name code. Type it again.")
    return overrides


def _dispatcher(request: Request, folder: Path, job: TrialJob) -> Dispatcher:
    require_launcher(request.overrides)
    config = request.compose()
    if "submitit_folder" in config.hydra.launcher:  # submitit unpickles what it finds there.
        config.hydra.launcher.submitit_folder = f"${{hydra.sweep.dir}}/.submitit/resumed-{secrets.token_hex(6)}/%j"
    return Dispatcher.open(context_of(request.hydra, config), job, config, folder)
