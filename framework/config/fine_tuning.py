"""What `init=` changes in a config: the parts come from the source, and the rate suits trained weights."""

from collections.abc import Mapping
from typing import Any

from framework.config.catalog import CONF
from framework.config.parts import Explicit, PartResolver
from framework.core.messages import notice
from framework.core.options import options_of
from framework.core.registry import Part, lookup, slot_kind

_OF_THE_LOOP = ("trainer", "schedule", "patience", "planned_steps", "checkpoint_minutes", "compile")
_OF_ANY_RUN = tuple(
    f"trainer.{name}"
    for name in "accelerator max_steps max_epochs limit_val limit_test logger enable_ fast_dev".split()
)


def inherited_node(parts: PartResolver, kind: str, key: str, saved: dict[str, Any]) -> dict[str, Any]:
    """The source's component. Only options typed on the command line change it, such as dropout or the MLP."""
    fixed = [typed for typed in parts.typed if typed == key or (key == "tokenizer" and typed.startswith(key))]
    parts.refusals |= {typed: f"{typed}: with init=, the {key} comes from that model." for typed in fixed}
    own = parts.composed.get(key) if key != "tokenizer" and isinstance(parts.composed.get(key), dict) else {}
    changes = {name: value for name, value in (own or {}).items() if f"{key}.{name}" in parts.typed}
    whole = Part.from_config(kind, {name: value for name, value in saved.items() if name != "vectors"}, key).to_config()
    # Marked, the parts that it holds are not taken for those at the top of the config. A null one stays null.
    for name, option in options_of(lookup(kind, saved["name"], key)).items():
        if not (inner := slot_kind(option)):
            continue
        if isinstance(held := whole[name], dict | list):
            whole[name] = [Explicit(item) for item in held] if isinstance(held, list) else Explicit(held)
        if inner in parts.typed and not (inner == "positions" and parts.added_positions()):
            whole[name] = {}  # The part at the top, as after `mlp=swiglu`.
        if isinstance(held, list) and isinstance(changes.get(name), list):  # A bare name keeps the source's options.
            known = {item["name"]: Explicit(item) for item in held}
            changes[name] = [known.get(item, item) if isinstance(item, str) else item for item in changes[name]]
    return Explicit(whole | changes)


def linear_head(parts: PartResolver, head: dict[str, Any]) -> dict[str, Any]:
    """For a model with no encoder of its own: the source's pooling, and nothing between that and the output."""
    if head.get("name") != "pooled":
        return head
    plain: dict[str, Any] = {"hidden": None, "norm_eps": None, "dropout": 0.0}
    if head.get("pooling") == parts.resolved["encoder"].get("summary"):  # That may be scaled to length one.
        plain["pooling"] = "summary"
    return type(head)(head | {name: value for name, value in plain.items() if not parts.is_typed("head", name)})


def refuse_loop_options(parts: PartResolver) -> None:
    """A linear probe is solved for, so most of what steers gradient descent would be ignored."""
    for key in parts.typed:
        if key != "trainer" and key.partition(".")[0] in _OF_THE_LOOP and not key.startswith(_OF_ANY_RUN):
            parts.refusals[key] = (
                f"{key}: a linear probe is solved for, so that has no effect. To train it by gradient descent, add "
                "optimizer=adamw."
            )


def refuse_other_model(parts: PartResolver) -> None:
    """A typed model of another kind would only lend its name to the result, unless it brings the decoder."""
    asked, found = (_kind_of(config.get("encoder")) for config in (parts.composed, parts.resolved))
    if "name" in (parts.composed.get("encoder") or ()) and asked != found and "decoder" not in parts.resolved:
        parts.refusals["model"] = (
            f"model: with init=, the encoder comes from that model, and it is {found}, not {asked}. Leave model= out."
        )


def _kind_of(encoder: Any) -> str:
    """An encoder's name, with that of its cell if it has one."""
    if not isinstance(encoder, dict):
        return str(encoder)
    name, cell = encoder.get("name"), encoder.get("cell")
    name = "transformer" if name == "stack" else name  # Two names of one class.
    return f"{name} ({cell.get('name')})" if isinstance(cell, dict) else str(name)


def fit_rate(parts: PartResolver, choices: Mapping[str, Any], freeze: str | list[str] | None) -> None:
    """The rates in the packaged files are for training from scratch. An encoder says if they would wreck it."""
    optimizer, encoder = parts.resolved["optimizer"], Part.from_config("encoder", parts.resolved["encoder"])
    frozen = "encoder" in ([freeze] if isinstance(freeze, str) else freeze or [])
    safe = encoder.component.fine_tuning_rate(encoder.options)
    if frozen or safe is None or optimizer["name"] not in ("adam", "adamw"):
        return
    rate, width = optimizer["lr"], encoder.options.get("width", 0)
    packaged = all((CONF / group / f"{choices.get(group)}.yaml").is_file() for group in ("model", "data"))
    if "optimizer.lr" in parts.typed or choices.get("experiment") or not packaged:
        if width >= 512 and rate > 2.5 * safe:
            notice(f"optimizer.lr={rate:g} may wreck pre-trained weights of width {width}. Try {safe:g}.")
    elif rate > safe:
        optimizer["lr"] = safe
        notice(f"optimizer.lr is {safe:g}, a rate for fine-tuning a Transformer of width {width}.")
