"""`seqlab list`, and the reference page, which is the same in Markdown."""

import json
import types
import typing
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from framework.cli.arguments import add_plugins
from framework.cli.output import print_table
from framework.core.errors import ConfigError, suggest
from framework.core.options import REQUIRED, options_of, summary_of
from framework.core.registry import KINDS, components, holds_list, slot_kind

_FILE_GROUPS = ("model", "data", "experiment", "trainer")
_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


class Section(NamedTuple):
    """A titled table."""

    title: str
    header: list[str]
    rows: list[list[str]]
    text: str = ""


def configure(parser: ArgumentParser) -> None:
    parser.epilog = "examples:\n  seqlab list\n  seqlab list encoder\n  seqlab list data table\n  seqlab list settings"
    parser.add_argument("group", nargs="?", metavar="GROUP", help="show this group's options, with types and docs")
    parser.add_argument("name", nargs="?", metavar="NAME", help="show only this component")
    parser.add_argument("--markdown", action="store_true", help="print everything, as the reference page")
    add_plugins(parser)


def run(arguments: Namespace) -> None:
    from framework.config.catalog import groups as config_groups
    from framework.core.plugins import load_plugins

    load_plugins(arguments.plugins)
    groups = list(dict.fromkeys(["settings", *_FILE_GROUPS, *config_groups(), *KINDS]))
    if arguments.markdown:
        print(_markdown(groups), end="")
        return
    group = arguments.group if arguments.group in (None, *groups) else arguments.group.removesuffix("s")
    if group and group not in groups:
        raise ConfigError(f'There is no group "{arguments.group}". {suggest(arguments.group, groups)}')
    sections = [_overview(each) for each in groups[1:]] if not group else list(_details(group, arguments.name))
    for section in sections:
        print_table(section.header, section.rows, f"{section.title}  {section.text}".strip())
    if not group:
        print("For types, defaults and docs: seqlab list GROUP [NAME], or seqlab list settings")


def _overview(group: str) -> Section:
    from framework.config.catalog import config_files

    files = config_files(group) if group in _FILE_GROUPS else {}
    own = {name: c for name, c in components(group).items() if name not in files} if group in KINDS else {}
    rows = [[name, comment] for name, comment in files.items()]
    for name, component in own.items():
        options = f" Options: {', '.join(options_of(component))}." if options_of(component) else ""
        rows.append([name, summary_of(component) + options])
    return Section(f"{group}=", ["name", "what it is"], rows)


def _details(group: str, only: str | None = None) -> Iterator[Section]:
    from framework.training.settings import LoRAOptions, Settings, TrainerOptions

    if group in _FILE_GROUPS and not only:
        yield _overview(group)
    if group in ("settings", "trainer"):
        schema = Settings if group == "settings" else TrainerOptions
        yield Section("Top-level keys" if group == "settings" else "trainer.*", *_options(schema), summary_of(schema))
    if group == "settings":
        yield Section("lora.*", *_options(LoRAOptions), summary_of(LoRAOptions))
    known = components(group) if group in KINDS else {}
    if only and only not in known:
        raise ConfigError(f'There is no {group} component "{only}". {suggest(only, known)}')
    for name, component in known.items():
        if only in (None, name):
            yield Section(f"{group}={name}", *_options(component), summary_of(component))


def _options(schema: type) -> tuple[list[str], list[list[str]]]:
    rows = []
    for option in options_of(schema).values():
        kind = slot_kind(option)
        default = "required" if option.default is REQUIRED else f"${{{kind}}}" if kind else _plain(option.default)
        rows.append(
            [
                option.name,
                f"{'a list of ' if holds_list(option) else 'a '}{kind}" if kind else _type(option.annotation),
                default,
                option.doc,
            ]
        )
    return ["option", "type", "default", "meaning"], rows


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _type(annotation: Any) -> str:
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        limits = [(sign, getattr(rule, name, None)) for rule in inner[1:] for name, sign in _BOUNDS.items()]
        return " ".join([_type(inner[0]), *(f"{sign} {bound}" for sign, bound in limits if bound is not None)])
    if origin is Literal:
        return ", ".join(dict.fromkeys(map(str, inner)))
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(_type, inner))
    if origin in (list, dict):
        return f"list of {_type(inner[0])}" if origin is list else "mapping"
    return "null" if annotation is type(None) else str(getattr(annotation, "__name__", annotation))


def _markdown(groups: list[str]) -> str:
    lines = ["# Config reference", "", "`seqlab list --markdown` writes this page from the components' constructors."]
    for group in groups:
        lines += ["", f"## {group}"]
        seen: dict[tuple[str, ...], str] = {}
        for section in _details(group):
            lines += ["", f"### {section.title}", *(["", section.text] if section.text else [])]
            repeats = [row for row in section.rows if tuple(row) in seen]
            for title in dict.fromkeys(seen[tuple(row)] for row in repeats):
                names = ", ".join(f"`{row[0]}`" for row in repeats if seen[tuple(row)] == title)
                lines += ["", f"As in {title}: {names}."]
            rows = [row for row in section.rows if seen.setdefault(tuple(row), section.title) == section.title]
            if rows:
                table = [section.header, ["---"] * len(section.header), *([f"`{row[0]}`", *row[1:]] for row in rows)]
                lines += ["", *("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in table)]
    return "\n".join(lines) + "\n"
