"""A user's config file or component wins over a built-in config file of the same name.

Hydra takes the first file of a name that it finds. So the winners go into a folder in the cache that it searches
first. Each loser stays at hand there as `built_in_NAME`, and the built-in files that extend it go on doing so.
"""

from collections.abc import Collection
from pathlib import Path

from omegaconf import OmegaConf

from framework.config.catalog import CONF, component_config, config_texts, folder_of, groups
from framework.core.messages import notice
from framework.core.registry import components, is_built_in

_BUILT_IN = "built_in_"


def replacements(config_dir: Path | None) -> Path | None:
    """The folder to search before the built-in configs, if the user has anything that replaces one."""
    built_in = config_texts(CONF) if config_dir or _own_components() else {}
    files = config_texts(config_dir) if config_dir else {}
    own = {name: text for name, text in (_own_components() | files).items() if built_in.get(name, text) != text}
    if own.pop(Path("config.yaml"), None):
        notice("Your config.yaml is not read. To use a root config of your own, rename it and add --config-name NAME.")
    for name in files:
        if name not in built_in and name.stem in components(name.parent.name):
            notice(f"Your {name.as_posix()} is used in place of the defaults of the built-in {name.stem}.")
    texts = {}
    for name, text in built_in.items() if own else ():
        lost = [other.stem for other in own if other.parent == name.parent]
        if name in own:
            group = name.parent.as_posix()
            winner = name.as_posix() if name in files else f'{group} "{name.stem}"'
            notice(f"Your {winner} is used in place of the built-in config, which is {group}={_BUILT_IN}{name.stem}.")
            texts[name] = _extending_built_ins(own[name], [name.stem])
            texts[name.with_stem(_BUILT_IN + name.stem)] = _extending_built_ins(text, lost)
        elif name.parts[0] == "tuned" and any(_is_tuned_for(name.stem, other) for other in own):
            texts[name] = "# @package _global_\n"  # It was tuned for the built-in one.
        elif lost:
            texts[name] = _extending_built_ins(text, lost)
    return folder_of(texts) if texts else None


def _own_components() -> dict[Path, str]:
    """A config file for each of the user's components that has the name of a built-in file."""
    return {
        Path(kind, f"{name}.yaml"): OmegaConf.to_yaml(component_config(kind, name))
        for kind in groups()
        for name, component in components(kind).items()
        if not is_built_in(component) and (CONF / kind / f"{name}.yaml").is_file()
    }


def _is_tuned_for(pair: str, name: Path) -> bool:
    """Whether a `tuned` file, named MODEL_DATA or MODEL_TASK_OPTIMIZER, is for this model or this data."""
    if name.parent.name == "model":
        endings = [data.stem for data in (CONF / "data").glob("*.yaml")]
        endings += [f"{task}_{optimizer}" for task in components("task") for optimizer in components("optimizer")]
        return any(pair == f"{name.stem}_{ending}" for ending in endings)
    return name.parent.name == "data" and pair.endswith(f"_{name.stem}")


def _extending_built_ins(text: str, names: Collection[str]) -> str:
    """A config file whose defaults list means the built-in files by these names."""
    if not any(name in text for name in names):
        return text
    config = OmegaConf.to_container(OmegaConf.create(text))
    if not (isinstance(config, dict) and isinstance(config.get("defaults"), list)):
        return text
    config["defaults"] = [
        _BUILT_IN + entry if isinstance(entry, str) and entry.removesuffix(".yaml") in names else entry
        for entry in config["defaults"]
    ]
    header = [line for line in text.splitlines() if line.startswith("#") and "@package" in line]
    return "\n".join([*header, OmegaConf.to_yaml(config)])
