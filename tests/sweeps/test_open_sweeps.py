"""Sweeps over what users bring: lists of parts, kinds of component, and config files."""

import shutil
from pathlib import Path

import pytest

from framework.store.run_folder import find_runs

GATES = """
import framework
from torch import nn
from framework.nn.cells.simple import SimpleCell

framework.register_kind("gate")

class Gate(nn.Module):
    kind = "gate"

@framework.register("gate", "soft")
class Soft(Gate):
    def __init__(self, *, slope: float = 1.0):
        super().__init__()

@framework.register("gate", "hard")
class Hard(Gate):
    def __init__(self, *, slope: float = 2.0):
        super().__init__()

@framework.register("cell", "gated")
class Gated(SimpleCell):
    def __init__(self, input_width, width, *, gate: framework.Part[Gate] = framework.Part("gate", "soft")):
        super().__init__(input_width, width)
        self.gate = gate()
"""
SWEEPERS = pytest.mark.parametrize("sweeper", ["grid", "optuna"])


def configs(folder="s"):
    return [run.config for run in find_runs(Path(folder))]


@SWEEPERS
def test_a_plugins_kind_is_chosen_and_swept(seqlab, tiny, mock_training, private_registry, sweeper):
    Path("gates.py").write_text(GATES)
    chosen = ["model=lstm", "cell=gated", "plugins=[gates.py]", "gate=soft,hard", "gate.slope=3", *tiny]
    result = seqlab("train", "-m", f"hydra/sweeper={sweeper}", *chosen, "run_dir=s")
    gates = sorted(tuple(config["encoder"]["cell"]["gate"].values()) for config in configs())
    assert gates == [("hard", 3), ("soft", 3)] and result.out.split("#")[1].split()[:2] == ["gate", "seeds"]
    assert 'Did you mean "hard"' in seqlab("train", *chosen[:3], "gate=hart", status=2).err
    assert "slope: 3" in seqlab("train", *chosen[:3], "gate.slope=3", "--cfg", "job", "-p", "encoder.cell.gate").out


@SWEEPERS
def test_lists_are_swept_and_read_as_typed(seqlab, tiny, mock_training, sweeper):
    swept = ["encoder.mixers=[gru,attention],[attention]", "mlp=swiglu,dense"]
    result = seqlab("train", "-m", f"hydra/sweeper={sweeper}", "model=stack", *swept, *tiny, "run_dir=s")
    assert len(mock_training.order) == 4
    assert "encoder.mixers-gru+attention_mlp-swiglu" in [name[3:] for name in mock_training.order]
    header, _, *rows = (line.split() for line in result.out.strip().splitlines()[1:7])
    assert header[:4] == ["#", "encoder.mixers", "mlp", "seeds"]
    assert ["[gru,attention]", "swiglu"] in [row[1:3] for row in rows]


def test_a_users_file_wins_in_a_search_and_when_it_is_resumed(seqlab, tiny, mock_training):
    Path("mine/model").mkdir(parents=True)
    Path("mine/model/lstm.yaml").write_text("# @package _global_\ndefaults: [lstm]\nencoder: {width: 7}\n")
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=1", "model=lstm", "optimizer.lr=interval(0.1,0.9)"]
    assert "Your model/lstm.yaml" in seqlab("train", "-m", "-cd", "mine", *search, *tiny, "run_dir=s").err
    assert "Your model/lstm.yaml" in seqlab("resume", "s", "hydra.sweeper.n_trials=2").err
    shutil.move("mine", "moved")
    assert "--config-dir" in seqlab("resume", "s", "hydra.sweeper.n_trials=3", status=2).err
    seqlab("resume", "s", "hydra.sweeper.n_trials=3", "-cd", "moved")
    assert [config["encoder"]["width"] for config in configs()] == [7, 7, 7]
