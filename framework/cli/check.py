"""`seqlab check`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from framework.cli.arguments import add_config
from framework.cli.output import print_table
from framework.core.messages import counted, notice, printable, say

if TYPE_CHECKING:
    from framework.core.registry import Part

_LAYERS = ("embedding", "encoder", "decoder", "head")


def configure(parser: ArgumentParser) -> None:
    parser.epilog = (
        "examples:\n"
        "  seqlab check --plugins mine.py                         each component that the file registers\n"
        "  seqlab check model=stack encoder.mixers=[gru,attention]  the parts of one model, with their options\n"
        "  seqlab check                                           each built-in component"
    )
    add_config(parser)


def run(arguments: Namespace) -> int:
    from framework.checks import CHECKS, run_checks
    from framework.core.registry import is_built_in

    rows, failures = [], []
    for part in _parts(arguments):
        title, found = f"{part.kind}={part.name}", list(run_checks(part))
        for place in dict.fromkeys(result.place for result in found):
            here = {result.check: "FAILED" if result.failure else "ok" for result in found if result.place == place}
            rows.append([title, place, *(here.get(name, "–") for name in CHECKS)])
        failures += [f"{title} {place}, {name}: {failure}" for place, name, failure in found if failure]
        if not found and not is_built_in(part.component):
            notice(f"No check applies to {title}. Try it with `seqlab train trainer=debug`.")
    print_table(["component", "place", *CHECKS], rows)
    for failure in failures:
        print(printable(failure))
    passed = sum(row.count("ok") for row in rows)
    say(f"{counted(passed, 'check')} passed, and {len(failures):,} failed.")
    return 1 if failures else 0


def _parts(arguments: Namespace) -> "list[Part[Any]]":
    from framework.config.composition import plan
    from framework.config.overrides import key_of, value_of
    from framework.core.errors import ConfigError
    from framework.core.options import REQUIRED, options_of
    from framework.core.plugins import load_plugins
    from framework.core.registry import KINDS, Part, components, is_built_in

    if any(key_of(override) != "plugins" for override in arguments.overrides):
        config = plan(arguments.overrides, arguments.config_dir, arguments.plugins).config
        return [Part.from_config(kind, config[kind]) for kind in _LAYERS if kind in config]
    named = [name for typed in [arguments.plugins, *map(value_of, arguments.overrides)] for name in load_plugins(typed)]
    first_kinds: dict[tuple[str, type], str] = {}  # A cell is also offered as a mixer, and is checked once.
    for kind in KINDS:
        for offer in components(kind).items():
            first_kinds.setdefault(offer, kind)
    known = [(kind, name, component) for (name, component), kind in first_kinds.items()]
    own = [entry for entry in known if not is_built_in(entry[2])]
    if named and not own:
        raise ConfigError(f"plugins: {', '.join(named)} registers no component.")
    parts = []
    for kind, name, component in own or known:
        required = [option.name for option in options_of(component).values() if option.default is REQUIRED]
        if required and own:
            notice(f"{kind}={name} is left out, since {required[0]} has no default. Check a model that sets it.")
        parts += [] if required else [Part.from_config(kind, name)]
    return parts
