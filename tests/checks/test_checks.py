"""Every built-in layer passes the contract checks, and each check catches the fault that it is for."""

from pathlib import Path

import pytest
import torch
from torch import nn

from framework import ConfigError, Part, checks, register
from framework.checks.placements import placements
from framework.core.registry import components
from framework.nn import Cell, Mixer, Score
from framework.nn.positions import RotaryPositions

LAYERS = ("embedding", "positions", "cell", "score", "mixer", "mlp", "normalization", "encoder", "decoder", "head")


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in LAYERS for name in components(kind)])
def test_a_built_in_component_passes(kind, name):
    found = list(checks.run_checks(Part.from_config(kind, name)))
    assert found and [outcome for outcome in found if outcome.failure] == []


@pytest.mark.parametrize("options", [{"key_heads": 1}, {"window": 3}, {"qk_norm": True}, {"head_width": 6}])
@pytest.mark.parametrize("others", [{}, {"positions": "rotary", "score": "bilinear"}])
def test_attention_passes_with_each_option(options, others):
    assert checks.check("mixer", "attention", **options, **others) is None


class Faulty(Mixer):
    """A running sum with one fault."""

    def __init__(self, width: int, *, fault: str = "") -> None:
        super().__init__()
        self.fault, self.layer = fault, nn.Linear(width, width)
        self.offset = torch.randn(width) * (fault == "unsaved")
        self.causal = fault != "padding"

    def initial_state(self, batch_size):
        return {"sum": torch.zeros(batch_size, 1, 1, self.layer.in_features)}

    def forward(self, x, mask, state):
        x = self.layer(x).detach() if self.fault == "detached" else self.layer(x)
        sums = x.cumsum(1) + self.offset + state["sum"][:, 0]
        if self.fault in ("ahead", "padding"):
            sums = sums + x.mean(1, keepdim=True)
        return sums / 4, state if self.fault == "forgetful" else {"sum": state["sum"] + x.sum(1)[:, None, None]}


@pytest.mark.parametrize(
    ("fault", "check", "words"),
    [
        ("padding", checks.check_padding, "padding"),
        ("ahead", checks.check_causality, "later token"),
        ("forgetful", checks.check_stepping, "whole pass"),
        ("detached", checks.check_gradients, "weight gets no gradient"),
        ("unsaved", checks.check_saving, "neither a parameter"),
    ],
)
def test_a_check_catches_its_fault(fault, check, words, private_registry):
    register("mixer", "faulty")(Faulty)
    check("mixer", "faulty")
    with pytest.raises(checks.ContractError, match=words):
        check("mixer", "faulty", fault=fault)


def test_a_cells_own_run_is_held_to_its_step(private_registry):
    @register("cell", "hasty")
    class Hasty(Cell):
        def __init__(self, input_width: int, width: int):
            super().__init__(input_width, width)
            self.layer = nn.Linear(input_width, width)

        def step(self, x, state):
            return (state[0] / 2 + self.layer(x),)

        def run(self, x, state):
            return self.layer(x), state

    with pytest.raises(checks.ContractError, match="fast=false"):
        checks.check_fast_paths("cell", "hasty")


def test_a_cell_with_a_matrix_in_its_state_works_everywhere(private_registry):
    @register("cell", "matrix")
    class Matrix(Cell):
        def __init__(self, input_width: int, width: int):
            super().__init__(input_width, width)
            self.layer = nn.Linear(input_width, width + 3)

        def initial_state(self, batch_size):
            return torch.zeros(batch_size, self.width), torch.zeros(batch_size, self.width, 3)

        def step(self, x, state):
            value, key = self.layer(x).tanh().split([self.width, 3], -1)
            memory = state[1] / 2 + value[:, :, None] * key[:, None]
            return state[0] / 2 + (memory * key[:, None]).sum(-1), memory

    for kind in ("cell", "mixer"):
        assert "in a decoder" in {result.place for result in checks.run_checks(Part.from_config(kind, "matrix"))}
        checks.check(kind, "matrix")


def test_a_score_that_counts_positions_steps_rightly(private_registry, capsys):
    @register("score", "rope")
    class Rope(Score):
        def __init__(self, heads: int, width: int):
            super().__init__()
            self.rotary = RotaryPositions(heads, width, True)

        def prepare(self, keys):
            return self.rotary.rotate(keys, 0)

        def forward(self, queries, keys):
            return self.rotary.rotate(queries, 0) @ keys.mT

    checks.check_stepping("score", "rope")
    assert "depends on positions" in capsys.readouterr().err


def test_a_kind_without_checks_does_not_pass_in_silence():
    assert list(placements(Part.from_config("schedule", "linear"))) == []
    with pytest.raises(ConfigError, match="No check"):
        checks.check("schedule", "linear")


def test_the_command_names_the_line_of_an_error(seqlab, private_registry):
    example = (Path(__file__).parents[2] / "examples/running_average.py").read_text()
    Path("mine.py").write_text(example.replace("torch.stack(averages, 1)", "torch.stack(averages, 0)"))
    result = seqlab("check", "--plugins", "mine.py", status=1)
    assert "FAILED" in result.out and "mixer=average in a language model, padding: " in result.out


def test_the_command_checks_a_models_parts(seqlab):
    result = seqlab("check", "model=stack", "encoder.mixers=[gru,attention]", "data=dates")
    assert "decoder=stack" in result.out and "and 0 failed" in result.err


def test_an_embedding_answers_for_its_own_gradients_alone(monkeypatch):
    def failures():
        return [str(o.failure) for o in checks.run_checks(part) if o.failure and o.check == "gradients"]

    part = Part.from_config("embedding", {"name": "columns", "waves": 2})
    # It gives one vector. Plain attention over that has no gradient for its queries; a fused kernel leaves noise.
    monkeypatch.setattr("framework.nn.dispatch.fast_allowed", lambda *_: False)
    assert failures() == []
    forward = part.component.forward

    def detached(*arguments):
        x, mask = forward(*arguments)
        return x.detach(), mask

    monkeypatch.setattr(part.component, "forward", detached)
    assert [failure.split(".")[0] for failure in failures()] == ["embedding"]
