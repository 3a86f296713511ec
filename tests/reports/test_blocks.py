import math

import numpy as np
import pytest

import framework
from framework.data import Example
from framework.inference.outcomes import outcomes
from framework.reports.blocks import BLOCKS, block_effects, cut_into_blocks
from framework.tasks.scoring import is_added


def test_a_group_is_never_cut_and_a_sorted_file_is_mixed():
    grouped = cut_into_blocks([Example(group=str(row // 25)) for row in range(100)])
    assert [{example.group for example in block} for block in grouped] == [{"0"}, {"1"}, {"2"}, {"3"}]
    mixed = cut_into_blocks([Example(target=row < 50) for row in range(100)])
    assert len(mixed) == BLOCKS and all(len({example.target for example in block}) == 2 for block in mixed)


def test_running_text_is_cut_into_even_stretches():
    text = "".join(map(str, range(3000)))
    blocks = cut_into_blocks([Example(texts=(text,), document=0), Example(texts=("\n",), document=0)])
    stretches = ["".join(example.texts[0] for example in block) for block in blocks]
    assert "".join(stretches) == text + "\n" and {round(len(s) * BLOCKS / len(text), 1) for s in stretches} == {1}


def test_for_a_mean_over_examples_a_blocks_effect_is_its_own_error(run_of):
    model = framework.load(run_of("regress"))
    errors = np.array([outcome.error for outcome in outcomes(model, "val")])
    assert len(errors) <= BLOCKS
    np.testing.assert_allclose(block_effects(model)["mae"], errors - errors.mean(), rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(block_effects(model, 0.25)["mae"], 2 * (errors - errors.mean()), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    "kind", ["classify", "multilabel", "entities", "translate", "forecast", "language_model", "pretrain"]
)
def test_every_metric_of_every_task_has_them(run_of, kind):
    run = run_of(kind)
    effects = block_effects(framework.load(run))
    own = {name for name in run.metrics if name.startswith("val/") and not is_added(name)}
    assert {f"val/{name}" for name in effects} == own
    assert len(effects["loss"]) > 2 and 0 < np.std(effects["loss"]) < math.inf
