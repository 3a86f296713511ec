"""The private names of Hydra that seqlab needs, all in one place. `tests/config/test_hydra_private.py` holds them."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn, JobStatus
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

Implied = Callable[[DictConfig], str | None]  # Gives an override, if the config calls for one.


class _Loader(ConfigLoaderImpl):
    """Composes a run again whenever the result implies another choice. That does not count as typed."""

    implied: Sequence[Implied] = ()

    def load_configuration(
        self, config_name: str | None, overrides: list[str], run_mode: RunMode, *more: Any, **options: Any
    ) -> DictConfig:
        config = super().load_configuration(config_name, overrides, run_mode, *more, **options)
        choices: list[str] = []
        for implied in self.implied if run_mode == RunMode.RUN else ():
            if choice := implied(config):
                choices.append(choice)
                config = super().load_configuration(config_name, [*overrides, *choices], run_mode, *more, **options)
                for _ in choices:
                    config.hydra.overrides.task.pop()
        return config


def make_hydra(
    root: Path,
    before: Mapping[str, Path],
    after: Mapping[str, Path],
    implied: Sequence[Implied] = (),
) -> Hydra:
    """What `hydra.main` runs, without its `sys.argv` and its global instance.

    It looks for a config in the folders `before`, in `root`, and in the folders `after`. Their keys name them.
    """
    search_path = create_config_search_path(str(root))
    for anchor, folders in (("main", before), ("schema", after)):
        for provider, folder in folders.items():
            search_path.prepend(provider, f"file://{folder}", SearchPathQuery(provider=anchor))
    loader = _Loader(search_path)
    loader.implied = implied
    return Hydra("seqlab", loader)


def context_of(hydra: Hydra, config: DictConfig) -> HydraContext:
    """What a launcher needs beside its config."""
    return HydraContext(hydra.config_loader, Callbacks(config))


def show_hydra_help(hydra: Hydra, overrides: Sequence[str]) -> None:
    """What `--hydra-help` prints."""
    parser = get_args_parser()
    hydra.hydra_help(None, parser, parser.parse_args(overrides))


def grid_of(space: list[Override]) -> list[list[str]]:
    """The overrides of every combination."""
    return [overrides for batch in BasicSweeper.split_arguments(space, None) for overrides in batch]


def error_of(result: JobReturn) -> Any:
    """What a job raised, or None. The public `return_value` prints a line of its own first."""
    return result._return_value if result.status == JobStatus.FAILED else None
