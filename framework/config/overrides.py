"""Overrides as users type them, and as Hydra's grammar needs them."""

import os
import re
from collections.abc import Collection
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from framework.core.errors import ConfigError

_OVERRIDE = re.compile(r"(\+{0,2}|~)([A-Za-z_][\w./@-]*)(?:=(.*))?", re.DOTALL | re.ASCII)
_SWEEP_FUNCTION = re.compile(r"(choice|range|interval|glob|sort|shuffle|tag|int|float|str|bool)\(")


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
    if not match or (match[3] is None and match[1] != "~"):
        raise ConfigError(f'"{typed}" is not an override. Write KEY=VALUE, as in model=lstm or optimizer.lr=1e-3.')
    prefix, key, value = match.groups()
    if prefix == "~":
        return typed
    if key == "tuned":  # The group is optional, so Hydra would pass over a misspelt name in silence.
        raise ConfigError("tuned: the file follows from model= and data=. To do without it, write '~tuned'.")
    if key in groups:
        prefix = ""  # Every group is in the defaults list already, so Hydra would refuse a +.
    elif not (key in own_groups or key.startswith("hydra") or "/" in key or "@" in key):
        prefix = "++"
    return f"{prefix}{key}={_grammatical(value, sweep=True)}"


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
    if _SWEEP_FUNCTION.match(override.partition("=")[2]):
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
        if _SWEEP_FUNCTION.match(value) and value.isascii():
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
