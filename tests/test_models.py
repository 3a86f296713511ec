"""Every model file, with every task."""

import math

import numpy as np
import pytest
import torch

from framework import ConfigError
from framework.config.catalog import config_files
from framework.config.composition import plan
from framework.core.arrays import as_tensors
from framework.tasks import build_task
from framework.tasks.preparation import prepare

MODELS = [name for name in config_files("model") if name not in ("linear_probe", "setfit")]  # They need init=.
RECURRENT = {name for name in MODELS if name.endswith(("lstm", "rnn", "gru"))}
STACKS = {"stack", "t5", "min_gru", "xlstm", "mamba", "delta_net"}
DECODER_ONLY = {"llama", "gpt2"}
WITH_DECODER = STACKS | {"seq2seq", "seq2seq_attention", "attention_only", "transformer", "transformer_base"}
CAUSAL = (RECURRENT - {"bidirectional_rnn"}) | STACKS | DECODER_ONLY | {"transformer_lm"}

TASKS = {
    "classify": "data=recall data.examples=60",
    "regress": "data=survey data.examples=60 data.label=spend data.text=comment",
    "tag": "data=conll data.train={tags}",
    "translate": "data=dates data.examples=60",
    "language_model": "data=python_docs data.limit=20 data.max_length=16",
    "pretrain": "data=python_docs data.limit=40 data.max_length=32",
}


@pytest.fixture(scope="module")
def tags(tmp_path_factory):
    path = tmp_path_factory.mktemp("tags") / "tags.conll"
    path.write_text("".join(f"the\tDET\ncat{n}\tNOUN\nsleeps\tVERB\n\n" for n in range(20)))
    return path


def shallow(model):
    """The base sizes differ from the others only in their numbers, and would take most of the suite's time."""
    return ["encoder.layers=1"] * model.endswith("_base")


def reason_to_refuse(model, task):
    if model == "resnet":
        return "embeds image"
    if model == "bilstm_crf" and task == "pretrain":
        return "needs task=tag"
    if model == "ngrams" and task in ("translate", "language_model"):
        return "cannot be put together again"
    if task == "translate" and model not in WITH_DECODER | CAUSAL:
        return "no decoder"
    return "causal" if task == "language_model" and model not in CAUSAL else None


@pytest.mark.parametrize("task_name", TASKS)
@pytest.mark.parametrize("model_name", MODELS)
def test_a_pair_trains_a_step_or_is_refused_with_its_reason(model_name, task_name, tags):
    data = TASKS[task_name].format(tags=tags).split()
    overrides = [f"model={model_name}", f"task={task_name}", "data.batch_size=4", *data, *shallow(model_name)]
    if reason := reason_to_refuse(model_name, task_name):
        with pytest.raises(ConfigError, match=reason):
            plan(overrides)
        return
    task = build_task(plan(overrides).config)
    split, chance = prepare(task).splits["train"], np.random.default_rng(0)
    batch = as_tensors(task.collate(split, task.plan(split, chance)[0], chance))
    torch.manual_seed(0)
    model = task.build().eval()
    before = task.loss(model, batch).total
    before.backward()
    assert [name for name, parameter in model.named_parameters() if parameter.grad is None] == []
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    torch.optim.SGD(model.parameters(), 0.01).step()
    assert task.loss(model, batch).total < before


@pytest.mark.parametrize("name", MODELS)
def test_a_model_file_runs_offline_by_itself(trained, name):
    few = (
        "data.batch_size=2 trainer.limit_val_batches=1 trainer.limit_test_batches=1 trainer.enable_checkpointing=false"
    )
    run = trained(" ".join([f"model={name}", few, *shallow(name)]), steps=1)
    assert run.metrics["steps"] == 1 and math.isfinite(run.metrics["val/loss"])


@pytest.mark.parametrize("name", sorted(STACKS | DECODER_ONLY))
def test_a_stack_passes_the_checks(seqlab, name):
    assert "FAILED" not in seqlab("check", f"model={name}", "encoder.width=16").out


@pytest.mark.parametrize(
    ("overrides", "faint"),
    [
        ("model=lstm data=python_docs data.limit=20 task=language_model tokenizer=char", False),
        ("model=lstm data=python_docs data.limit=20 task=language_model tokenizer=char embedding.init_std=0.03", True),
        ("model=lstm data=recall data.examples=60 tokenizer=char", True),
    ],
)
def test_only_a_recurrent_language_model_starts_its_few_tokens_far_apart(overrides, faint):
    task = build_task(plan(overrides.split()).config)
    prepare(task)
    torch.manual_seed(0)
    spread = task.build().embedding.table.std().item()
    assert spread == pytest.approx(0.03, rel=0.1) if faint else spread > 0.3


@pytest.mark.parametrize("name", ["bigrams", "tf_idf"])
def test_an_embedding_that_looks_at_other_tokens_cannot_write(name):
    with pytest.raises(ConfigError, match="one token at a time"):
        plan(["model=lstm", "data=python_docs", f"embedding={name}"])
