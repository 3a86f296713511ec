"""Overrides as users type them, and as Hydra's grammar needs them."""

import os
import re
import types
import typing
from collections.abc import Collection
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from framework.core.errors import ConfigError
from framework.core.options import Option, options_of
from framework.core.registry import KINDS, components
from framework.training.settings import Settings, TrainerOptions

_OVERRIDE = re.compile(r"(\+{0,2}|~)([A-Za-z_][\w./@-]*)(?:=(.*))?", re.DOTALL | re.ASCII)
SWEEP_FUNCTION = re.compile(r"(choice|range|interval|glob|sort|shuffle|tag|int|float|str|bool)\(")
_SCALAR = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^,\[\]'"]+""")  # In a list or a sweep.
_PAIR = re.compile(r"""([^,:]+):\s*('[^']*'|"[^"]*"|[^,]*)""")
_ALWAYS_CHOSEN = ("model", "data", "task", "tokenizer", "cell", "score", "encoder", "optimizer", "schedule")
_HYDRAS_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir")


def key_of(override: str) -> str:
    """The key of an override, without its prefix."""
    return override.partition("=")[0].lstrip("+~")


def parse(override: str) -> Override:
    """An override that is already in Hydra's grammar."""
    return OverridesParser.create().parse_override(override)


def value_of(typed: str) -> Any:
    """The value of an override, as a user typed it."""
    return parse(for_hydra(typed, ())).value()


def for_hydra(typed: str, groups: Collection[str], own_groups: Collection[str] = ()) -> str:
    """Quote what Hydra would trip over, and let any key through, so that our own check can explain it.

    `own_groups` are those of the user's folder, which may or may not be in a defaults list.
    """
    match = _OVERRIDE.fullmatch(typed)
    if typed in ("-m", "--multirun"):
        raise ConfigError(f'{typed} is a flag of the command line. In Python, use seqlab.sweep(["model=lstm,gru"]).')
    if not match or (match[3] is None and match[1] != "~"):
        raise ConfigError(f'"{typed}" is not an override. Write KEY=VALUE, as in model=lstm or optimizer.lr=1e-3.')
    prefix, key, value = match.groups()
    if prefix == "~":
        return _removal(typed, key)
    if key in ("tuned", "tuned/rate"):  # The group is optional, so Hydra would pass over a misspelt name in silence.
        raise ConfigError(f"{key}: the file follows from the other choices. To do without it, write '~{key}'.")
    if key in groups:
        prefix = ""  # Every group is in the defaults list already, so Hydra would refuse a +.
    elif not (key in own_groups or key.startswith("hydra") or "/" in key or "@" in key):
        prefix = "++"
    is_text = key in (*groups, *own_groups, *_HYDRAS_FOLDERS) or _holds_text(key)
    return f"{prefix}{key}={_spelled_out(_grammatical(value, sweep=True), is_text)}"


def as_typed(override: str) -> str:
    """The inverse of `for_hydra`, for one trial's override."""
    parsed = parse(override)
    if parsed.is_delete():
        return override
    value = parsed.value()
    text = value if isinstance(value, str) else parsed.get_value_element_as_str()
    return f"{parsed.get_key_element().lstrip('+')}={text}"


def several_values(override: str) -> str:
    """The advice for an override, in Hydra's grammar, that is a sweep where one value is needed."""
    parsed = parse(override)
    key = parsed.key_or_group
    if SWEEP_FUNCTION.match(override.partition("=")[2]):
        return f"{key} has several values. Add -m to sweep over them."
    values = ",".join(as_typed(f"{key}={value}").partition("=")[2] for value in parsed.sweep_string_iterator())
    return (
        f"{key} has several values, separated by commas. Add -m to sweep over them. If they are one value, quote it "
        f"""twice, as in "{key}={quoted(values)}"; if they are a list, write {key}=[{values}]."""
    )


def quoted(text: str) -> str:
    """Any text as one literal value."""
    return QuotedString(text.replace("${", r"\${"), Quote.single).with_quotes()


def _grammatical(value: str, sweep: bool) -> str:
    if value == "," or (re.search(r"[^\w./-]", value) and os.path.exists(os.path.expanduser(value))):
        return quoted(value)  # A delimiter or a file's name is never a list, a sweep or an interpolation.
    try:
        parse(f"key={value}")
        return value
    except HydraException as error:
        if SWEEP_FUNCTION.match(value) and value.isascii():
            raise ConfigError(f"{value}: {str(error).splitlines()[0]}") from None
    if sweep and len(choices := _split(value)) > 1:
        return ",".join(_grammatical(choice, sweep=False) for choice in choices)
    if value.startswith("[") and value.endswith("]"):
        return f"[{','.join(_grammatical(item, sweep=False) for item in _split(value[1:-1]))}]"
    if value.startswith("{") and value.endswith("}"):
        # Hydra cannot quote a key, so the mapping travels as a list that `mapping_from` turns back.
        pairs = [part.strip() for item in _split(value[1:-1]) for part in item.rpartition(":")[::2]]
        return f"[{','.join(_grammatical(part, sweep=False) for part in [_MAPPING, *pairs])}]"
    return QuotedString(value, Quote.single).with_quotes()


def _removal(typed: str, key: str) -> str:
    """Deleting a key would only bring back its default. So where an option can be null, `~key` makes it so."""
    if key in _ALWAYS_CHOSEN:
        raise ConfigError(
            f"~{key}: every config has one. Choose another with {key}=NAME; `seqlab list {key}` shows them."
        )
    options = _options_meant(key)
    return f"++{key}=null" if options and all(_takes_null(option.annotation) for option in options) else typed


def _options_meant(key: str) -> list[Option]:
    """Every option that a key can mean."""
    *path, name = key.split(".")
    kinds = [path[-1]] if path and path[-1] in KINDS else KINDS
    owners = [owner for kind in kinds for owner in components(kind).values()] if path else [Settings]
    return [
        option
        for owner in ([TrainerOptions] if path == ["trainer"] else owners)
        if (option := options_of(owner).get(name))
    ]


def _takes_null(annotation: Any) -> bool:
    nests = typing.get_origin(annotation) in (typing.Union, types.UnionType, typing.Annotated)
    return any(map(_takes_null, typing.get_args(annotation))) if nests else annotation is types.NoneType


def _holds_text(key: str) -> bool:
    """Whether every option that a key can mean holds only text, alone or in a list or a mapping."""
    options = _options_meant(key)
    return bool(options) and all(_is_text(option.annotation) for option in options)


def _is_text(annotation: Any) -> bool:
    if typing.get_origin(annotation) is typing.Annotated:
        return _is_text(typing.get_args(annotation)[0])
    nests = typing.get_origin(annotation) in (typing.Union, types.UnionType, list, dict)
    return all(map(_is_text, typing.get_args(annotation))) if nests else annotation in (str, types.NoneType)


def _spelled_out(value: str, is_text: bool) -> str:
    """Keep Hydra from reading text such as `00`, `1e3` or `false` as another type. A mapping's keys are always text."""
    if "${" in value or SWEEP_FUNCTION.match(value):
        return value
    if not value.startswith("{"):
        return _SCALAR.sub(lambda scalar: _as_text(scalar[0]), value) if is_text else value
    flat = re.fullmatch(r"\{([^{}\[\]]+)\}", value)
    items = [item.strip() for pair in _PAIR.findall(flat[1] if flat else "") for item in pair]
    spelled = [_as_text(item) if is_text or place % 2 == 0 else item for place, item in enumerate(items)]
    # A plain whole number is turned back into text when its option is checked.
    lost = any(old != new and not re.fullmatch(r"0|-?[1-9]\d*", old) for old, new in zip(items, spelled, strict=True))
    return f"[{','.join([_MAPPING, *spelled])}]" if lost else value


def _as_text(scalar: str) -> str:
    bare = re.fullmatch(r"\s*[\w.+-]+\s*", scalar, re.ASCII) and scalar.strip() != "null"
    return quoted(scalar.strip()) if bare and not isinstance(parse(f"key={scalar.strip()}").value(), str) else scalar


_MAPPING = "__mapping__"


def mapping_from(value: Any) -> Any:
    """Restore a mapping whose keys Hydra's grammar has no way to spell."""
    if isinstance(value, list) and value[:1] == [_MAPPING]:
        return dict(zip(value[1::2], value[2::2], strict=True))
    return value


def _split(value: str) -> list[str]:
    """At the commas that are outside brackets."""
    parts, depth = [""], 0
    for character in value:
        depth += (character in "[{(") - (character in "]})")
        if character == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]
