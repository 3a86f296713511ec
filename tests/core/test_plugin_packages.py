import sys
from pathlib import Path

import pytest

from framework.core.errors import ConfigError
from framework.core.plugins import load_plugins
from framework.core.registry import components

CELL = """
import framework
from framework.nn.cells.simple import SimpleCell
from .names import NAME
from mylab.names import NAME as SAME

@framework.register("cell", NAME)
class Mine(SimpleCell):
    "Mine."
"""


@pytest.fixture
def mylab(private_registry):
    Path("mylab").mkdir()
    for name, text in {"__init__": "from . import cells", "cells": CELL, "names": "NAME = 'mine'"}.items():
        Path(f"mylab/{name}.py").write_text(text)
    return Path("mylab").absolute()


@pytest.mark.parametrize("name", ["mylab", "./mylab", "mylab/", "mylab.cells"])
def test_a_package_loads_and_its_name_then_works_from_any_folder(mylab, name, monkeypatch):
    path = list(sys.path)
    (portable,) = load_plugins(name)
    assert "mine" in components("cell") and sys.path == path
    monkeypatch.chdir(mylab)
    for module in [module for module in sys.modules if module.startswith("mylab")]:
        del sys.modules[module]
    assert load_plugins(portable) == [portable] and "mylab.cells" in sys.modules


def test_the_command_line_takes_a_package(seqlab, mylab):
    assert "name: mine" in seqlab("train", "model=lstm", "cell=mine", "plugins=[./mylab]", "--cfg", "job").out


def test_a_package_that_failed_names_the_line_and_loads_once_it_is_mended(mylab):
    (mylab / "names.py").write_text("\nNAME = oops")
    with pytest.raises(ConfigError, match=r"names.py, line 2: NameError"):
        load_plugins("mylab")
    (mylab / "names.py").write_text("NAME = 'mine'")
    load_plugins("mylab")
    assert "mine" in components("cell")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("./json", "another module"),
        ("empty", "no __init__.py"),
        ("nowhere", "none is installed"),
        ("./no", "no package"),
    ],
)
def test_what_cannot_be_loaded_is_refused(name, words):
    for folder in ("json", "empty"):
        Path(folder).mkdir()
    Path("json/__init__.py").touch()
    with pytest.raises(ConfigError, match=words):
        load_plugins(name)
