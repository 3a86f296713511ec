"""The installed package works far from its checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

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


def test_a_wheel_trains_in_an_empty_folder_without_a_network(tmp_path):
    site, empty = tmp_path / "site", tmp_path / "empty"
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, ROOT], check=True)
    empty.mkdir()
    arguments = ["train", "-m", "data.examples=100", "trainer.max_steps=2", "run_dir=sweep"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    subprocess.run([sys.executable, "-c", PROGRAM, site, *arguments], cwd=empty, env=environment, check=True)
    (metrics,) = empty.glob("sweep/*/metrics.json")
    assert json.loads(metrics.read_text())["steps"] == 2
