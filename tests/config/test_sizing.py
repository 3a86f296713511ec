"""`parameters=`, and what `describe --lengths` measures."""

import re
from pathlib import Path

import pytest

import framework
from framework import ConfigError
from framework.config.composition import plan
from framework.insight.cost import cost_at

PROSE = "data=python_docs data.limit=60 tokenizer=char"
RECALL = "data=recall data.examples=100"


def size(overrides):
    module, _ = framework.build(overrides.split())
    return sum(parameter.numel() for parameter in module.model.parameters())


@pytest.mark.parametrize(
    "model",
    [
        *(f"model={name} {PROSE}" for name in ("lstm", "llama", "mamba", "xlstm")),
        *(f"model={name} {RECALL}" for name in ("text_cnn", "bidirectional_rnn", "bert task=classify")),
        "model=transformer data=dates data.examples=100",
        "model=vit data.examples=100",
        "model=resnet data.examples=100",
        "model=features data=survey data.examples=100",
    ],
)
def test_any_model_comes_within_five_percent(model):
    assert size(f"{model} parameters=60k") == pytest.approx(60_000, rel=0.05)


def test_a_users_cell_is_sized_too_and_a_typed_width_stays(private_registry):
    plugin = Path(__file__).parents[2] / "examples/minimal_gated_unit.py"
    overrides = f"model=lstm cell=mgu plugins=[{plugin}] {RECALL} embedding.width=10 parameters=0.1M"
    planned = plan(overrides.split())
    assert planned.config["parameters"] == 100_000 and planned.config["embedding"]["width"] == 10
    assert size(overrides) == pytest.approx(100_000, rel=0.05)
    assert re.search(
        r"encoder.width=\d+ give [\d,]+ parameters, of which \d+ \(0%\) are embeddings", planned.notices[-1]
    )


def test_a_size_out_of_reach_is_refused_with_the_nearest():
    with pytest.raises(ConfigError, match="The nearest is") as refusal:
        plan(f"model=llama {PROSE} parameters=10".split())
    nearest = re.search(r"nearest is ([\d,]+),", str(refusal.value))[1].replace(",", "")
    assert size(f"model=llama {PROSE} parameters={nearest}") == pytest.approx(int(nearest), rel=0.05)
    with pytest.raises(ConfigError, match="such as 200k"):
        plan(["parameters=many"])


def test_operations_are_those_of_the_equations(seqlab):
    def counts(model):
        task = framework.build(f"{model} {PROSE} embedding.width=8 encoder.width=8".split())[0].job.task
        return len(task.text.tokenizer.tokens), [cost_at(task, length).operations_per_token for length in (16, 48)]

    vocabulary, recurrent = counts("model=lstm")
    assert recurrent == [2 * (4 * 8 * (8 + 8) + 8 * vocabulary)] * 2
    short, long = counts("model=transformer_lm encoder.layers=1")[1]
    assert long - short == 2 * 2 * 8 * (48 - 16)  # The scores, and the weighted sum.
    assert "operations a token" in seqlab("describe", "model=gru", *RECALL.split(), "--lengths", "8,16").out
