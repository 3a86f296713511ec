"""The one route from typed words to a checked config, for single runs, sweeps and resumed sweeps."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, cast

import yaml
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from framework.config.catalog import CONF, groups, publish_components, user_configs
from framework.config.hydra_private import make_hydra
from framework.config.overrides import as_typed, for_hydra, key_of, quoted, several_values, value_of
from framework.config.replacing import replacements
from framework.config.resolution import Plan, resolve
from framework.config.usual_model import usual_model, usual_optimizer
from framework.core.errors import ConfigError, SeqlabError, suggest
from framework.core.plugins import load_plugins
from framework.io.storage import read_yaml

ConfigDir = str | PathLike[str] | None

_NAME_PLUGINS = ("model", "data", "experiment")  # The groups whose files are searched for `plugins`.


class Request:
    """Typed overrides made ready for Hydra, with the plug-ins that they name loaded, and the `hydra` to give them to.

    `name` and `root` are those of the root config. Where nothing is said of the model, it `chooses_model` by the data.
    The files in `earlier` take the place of the packaged ones.
    """

    def __init__(
        self,
        typed: Sequence[str],
        config_dir: ConfigDir = None,
        plugins: Sequence[str] = (),
        name: str = "config",
        root: Path = CONF,
        chooses_model: bool = True,
        earlier: Path | None = None,
    ) -> None:
        self.name, self.config_dir = name, user_configs(config_dir) if config_dir else None
        named = [*plugins, *self._plugins_in_files(typed), *(p for item in typed for p in _named_plugins(item))]
        loaded = list(dict.fromkeys(load_plugins(named)))
        own = [path.name for path in self.config_dir.iterdir() if any(path.glob("*.yaml"))] if self.config_dir else []
        self.overrides = [for_hydra(item, groups(), own) for item in typed if key_of(item) != "plugins"]
        if loaded:
            self.overrides.append(f"++plugins=[{','.join(map(quoted, loaded))}]")
        publish_components()
        winners = replacements(self.config_dir) if root == CONF else None
        before = {"replacements": winners} if winners else {}
        before |= {"earlier": earlier} if earlier and root == CONF else {}
        after = {"command-line": self.config_dir} if self.config_dir else {}
        implied = [usual_model, usual_optimizer] if chooses_model and root == CONF else []
        self.hydra = make_hydra(root, before, after, implied)

    def _plugins_in_files(self, typed: Sequence[str]) -> Iterator[str]:
        """A file that chooses a plug-in's component cannot be composed until the plug-in is loaded."""
        for override in typed:
            for name in override.partition("=")[2].split(","):
                path = Path(key_of(override), name.strip("'\" ") + ".yaml")
                if self.config_dir and path.parent.name in _NAME_PLUGINS and (self.config_dir / path).is_file():
                    listed = read_yaml(self.config_dir / path).get("plugins") or []
                    yield from [listed] if isinstance(listed, str) else listed

    def compose(self, more: Sequence[str] = ()) -> DictConfig:
        """Hydra's config for one run, with any more overrides in Hydra's grammar."""
        with explained():
            return self.hydra.compose_config(self.name, [*self.overrides, *more], RunMode.RUN)


def _named_plugins(override: str) -> list[str]:
    if key_of(override) != "plugins":
        return []
    value = value_of(override)
    if not isinstance(value, str | list | None):
        raise ConfigError("plugins: write several as a list, as in plugins=[a.py,b.py].")
    return [value] if isinstance(value, str) else [str(item) for item in value or ()]


def plan(typed: Sequence[str], config_dir: ConfigDir = None, plugins: Sequence[str] = ()) -> Plan:
    """Compose and check the config of one run."""
    config = Request(typed, config_dir, plugins).compose()
    planned = plan_composed(config, config.hydra)
    planned.refuse_unused()
    return planned


def plan_composed(config: DictConfig, hydra: Any) -> Plan:
    """Check a config that Hydra has composed. `hydra` is its own node, which knows how."""
    job = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    with explained():
        composed = cast(dict[str, Any], OmegaConf.to_container(job, resolve=True, throw_on_missing=True))
    typed = [as_typed(str(override)) for override in OmegaConf.to_container(hydra.overrides.task) or ()]
    return resolve(composed, typed, hydra.runtime.choices, str(OmegaConf.to_container(job)), _experiment(hydra))


def _experiment(hydra: Any) -> dict[str, Any]:
    name = hydra.runtime.choices.get("experiment")
    folders = (Path(source.path) for source in hydra.runtime.config_sources if source.schema == "file")
    files = [file for folder in folders if name and (file := folder / f"experiment/{name}.yaml").is_file()]
    return yaml.safe_load(files[0].read_bytes()) or {} if files else {}


@contextmanager
def explained() -> Iterator[None]:
    """Turn Hydra's errors into one message each."""
    try:
        with warnings.catch_warnings():  # Of a user's file that has the name of a component. It has had its notice.
            warnings.filterwarnings("ignore", r"(?s).*is validated against ConfigStore schema")
            yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if not error.options:
            raise ConfigError(str(error).partition("\n\nConfig search path")[0]) from None
        hint = " If it comes from a plug-in, add plugins=[FILE]." * (group in ("cell", "score", "encoder", "decoder"))
        if local := next((path for path in ("conf", "configs") if Path(path, group, f"{name}.yaml").is_file()), None):
            raise ConfigError(
                f'{group}: "{name}" is in ./{local}. Name that folder, with --config-dir {local}.'
            ) from None
        raise ConfigError(f'{group}: there is no {group} "{name}". {suggest(name, error.options)}{hint}') from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        if isinstance(error.__cause__, SeqlabError):
            raise error.__cause__ from None
        text = str(error).strip()
        if ambiguous := re.match(r"(?:Ambiguous value for argument|Sweep parameters?) '(.*)'", text):
            raise ConfigError(several_values(ambiguous[1])) from None
        if absent := re.match(r"Could not delete from config. '(.*)' does not exist", text):
            raise ConfigError(f"~{absent[1]}: no file sets that key, so there is nothing to remove.") from None
        if isinstance(error, OmegaConfBaseException):
            text = f"{error.full_key}: {text.splitlines()[0]}"
        cause = f": {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        raise ConfigError(text + cause) from None
