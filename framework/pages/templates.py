"""Filling in the templates of this folder."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2


def source(name: str) -> str:
    """A template, the stylesheet or the script."""
    return (files(__package__) / name).read_text("utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(source), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals["source"] = source
    return environment


def fill(name: str, **values: Any) -> str:
    """A page or a part of one. What UTF-8 cannot hold, such as half of an emoji, becomes a question mark."""
    return _environment().get_template(name).render(values).encode(errors="replace").decode()
