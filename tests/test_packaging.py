"""The installed package works far from its checkout, and asks for what it needs."""

import ast
import json
import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from framework.export.requirements import requirements
from framework.store.saved_model import SavedModel

ROOT = Path(__file__).parents[1]
OWN = ("framework", "seqlab", "hydra_plugins")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = [lines for extra, lines in PROJECT["optional-dependencies"].items() if extra not in ("all", "dev")]

# Runs the wheel's own entry point, with no way to reach a network.
PROGRAM = """
import importlib.metadata, socket, sys
def refuse(*arguments): raise AssertionError("seqlab train used the network")
socket.socket.connect = socket.getaddrinfo = refuse
(wheel,) = importlib.metadata.distributions(path=[sys.argv[1]])
assert wheel.entry_points["seqlab"].load()(sys.argv[2:]) == 0
for name in ("framework", "hydra_plugins.seqlab_sweepers"):
    assert sys.modules[name].__file__.startswith(sys.argv[1])
"""


def ranges(lines):
    listed = (Requirement(line) for line in lines if not line.startswith("#"))
    return {canonicalize_name(requirement.name): requirement.specifier for requirement in listed}


DECLARED = ranges(chain(PROJECT["dependencies"], *EXTRAS))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which the wheel is installed."""
    folder = tmp_path_factory.mktemp("site")
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", folder, ROOT], check=True)
    return folder


def test_a_wheel_trains_in_an_empty_folder_without_a_network(site):
    arguments = ["train", "-m", "data.examples=100", "trainer.max_steps=2", "run_dir=sweep"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([sys.executable, "-c", PROGRAM, site, *arguments], env=environment, check=True)
    (metrics,) = Path().glob("sweep/*/metrics.json")
    assert json.loads(metrics.read_text())["steps"] == 2


def test_each_dependency_has_two_bounds_with_the_tested_version_between_them():
    tested = ranges((ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines())
    for name, allowed in DECLARED.items():
        assert {bound.operator for bound in allowed} == ({">="} if name == "regex" else {">=", "<"}), name
        assert next(iter(tested[name])).version in allowed, name


def test_the_lowest_versions_are_the_lower_bounds():
    printed = subprocess.check_output([sys.executable, ROOT / ".ci/lowest.py", "torch"], text=True)
    lowest = {name: str(pin) for name, pin in ranges(printed.splitlines()).items()}
    bounds = {name: f"=={b.version}" for name, allowed in DECLARED.items() for b in allowed if b.operator == ">="}
    del bounds["torch"]
    assert lowest == bounds


def test_whatever_the_source_imports_is_declared():
    modules = set()
    for path in chain.from_iterable((ROOT / package).rglob("*.py") for package in OWN):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module)
    foreign = {module.partition(".")[0] for module in modules} - {*OWN, *sys.stdlib_module_names}
    owners = packages_distributions()
    assert "torch" in foreign
    assert [name for name in foreign if not DECLARED.keys() & map(canonicalize_name, owners.get(name, [name]))] == []


def test_an_export_asks_for_the_same_ranges(site, run_of, monkeypatch):
    task = SavedModel.open(run_of("translate").model_dir).task()
    monkeypatch.syspath_prepend(site)
    asked = ranges(requirements(task).splitlines())
    (pin,) = asked.pop("rjieba")
    assert pin.operator == "==" and {"numpy", "onnxruntime", "sacrebleu"} < asked.keys()
    assert asked == {name: DECLARED[name] for name in asked}
