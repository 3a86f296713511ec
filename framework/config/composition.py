"""Composing a config with Hydra."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any, cast

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from framework.config.catalog import CONF, GROUPS, groups, publish_components, user_configs
from framework.config.overrides import as_typed, for_hydra, key_of, quoted, value_of
from framework.config.resolution import Plan, resolve
from framework.core.errors import ConfigError, SeqlabError, suggest
from framework.core.plugins import load_plugins
from framework.core.storage import read_yaml

ConfigDir = str | PathLike[str] | None


class Request:
    """Typed overrides made ready for Hydra, with the plug-ins that they name loaded and published."""

    def __init__(self, typed: Sequence[str], config_dir: ConfigDir = None, plugins: Sequence[str] = ()) -> None:
        self.config_dir = user_configs(config_dir) if config_dir else None
        own = [path.name for path in self.config_dir.iterdir() if any(path.glob("*.yaml"))] if self.config_dir else []
        self.overrides = [for_hydra(item, {*GROUPS, *own}) for item in typed if key_of(item) != "plugins"]
        named = [*plugins, *self._plugins_in_files(), *(p for item in typed for p in _named_plugins(item))]
        if loaded := list(dict.fromkeys(load_plugins(named))):
            self.overrides.append(f"++plugins=[{','.join(map(quoted, loaded))}]")
        for kind in set(groups()) - set(GROUPS):  # A plug-in's kind is not in the root config's defaults list.
            self.overrides = [re.sub(rf"^\+*{kind}=", f"+{kind}=", override) for override in self.overrides]
        publish_components()

    def _plugins_in_files(self) -> Iterator[str]:
        """A file that chooses a plug-in's component cannot be composed until the plug-in is loaded."""
        for override in self.overrides if self.config_dir else ():
            for name in override.partition("=")[2].split(","):
                assert self.config_dir
                path = self.config_dir / key_of(override) / f"{name.strip(chr(39))}.yaml"
                if key_of(override) in ("model", "data", "experiment") and path.is_file():
                    listed = read_yaml(path).get("plugins") or []
                    yield from [listed] if isinstance(listed, str) else listed

    def compose(self) -> DictConfig:
        """Hydra's config for one run. Hydra's global state is left alone, for programs that use it too."""
        search_path = create_config_search_path(str(CONF))
        if self.config_dir:
            search_path.prepend("command-line", f"file://{self.config_dir}", SearchPathQuery(provider="schema"))
        with explained():
            return ConfigLoaderImpl(search_path).load_configuration("config", self.overrides, RunMode.RUN)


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
    return resolve(composed, typed, hydra.runtime.choices, str(OmegaConf.to_container(job)))


@contextmanager
def explained() -> Iterator[None]:
    """Turn Hydra's errors into one message each."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if not error.options:
            raise ConfigError(str(error).partition("\n\nConfig search path")[0]) from None
        hint = " If it comes from a plug-in, add plugins=[FILE]." * (group in ("cell", "score", "encoder", "decoder"))
        raise ConfigError(f'{group}: there is no {group} "{name}". {suggest(name, error.options)}{hint}') from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        if isinstance(error.__cause__, SeqlabError):
            raise error.__cause__ from None
        text = str(error).strip()
        if ambiguous := re.match(r"(?:Ambiguous value for argument|Sweep parameters?) '\+*(.*?)'", text):
            raise ConfigError(
                f"{ambiguous[1]} has several values. Add -m to sweep over them, or write a list as [a,b]."
            ) from None
        if isinstance(error, OmegaConfBaseException):
            text = f"{error.full_key}: {text.splitlines()[0]}"
        cause = f": {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        raise ConfigError(text + cause) from None
