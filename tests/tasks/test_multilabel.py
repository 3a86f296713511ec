"""Several labels for a row: scores against scikit-learn, thresholds, and the job from a file to predictions."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, logit
from sklearn import metrics

import framework
from framework.config.composition import plan
from framework.core.arrays import as_tensors
from framework.core.registry import components
from framework.data import Example
from framework.tasks import build_task
from framework.tasks.evaluation import joined
from framework.tasks.multilabel.thresholds import best_thresholds, default_thresholds, histogram
from tests.training.recipes import QUICK, assert_same_outcome, stop_at

NAMES = ["cat", "dog", "鱼"]
TABLE = "data=table data.train=pets.csv data.text=text data.test_share=0.2 data.val_share=0.2".split()
SMALL = [*TABLE, "data.labels=tags", "model=text_cnn", "encoder.width=8", "optimizer.lr=0.03", *QUICK]


@pytest.fixture(autouse=True)
def pets(_empty_working_folder):
    """Each row's labels in all three forms. They are the animals that its text names."""
    chance = random.Random(0)
    texts = [chance.sample([*NAMES, *"red green blue runs sleeps eats big small".split()], 3) for _ in range(120)]
    rows = [(" ".join(words), [name for name in NAMES if name in words]) for words in texts]
    with open("pets.csv", "w", encoding="utf-8", newline="") as file:
        cells = ([text, len(text), ";".join(tags), *(int(name in tags) for name in NAMES), 0] for text, tags in rows)
        csv.writer(file).writerows([["text", "size", "tags", *NAMES, "bird"], *cells])
    lines = ("".join(f"__label__{tag} " for tag in tags) + f"{text}\n" for text, tags in rows)
    Path("pets.txt").write_text("".join(lines), encoding="utf-8")


def fitted(counts, rows, *overrides):
    """The task, as if it had seen so many rows with each label."""
    config = plan([*SMALL, *overrides]).config
    task = build_task(config)
    task.adopt({"labels": {"names": NAMES, "counts": counts}, "thresholds": {"rows": rows, "chosen": {}}})
    return task


def batch_of(task, truth):
    targets = [tuple(name for name, has in zip(NAMES, row, strict=True) if has) for row in truth]
    return as_tensors(task.stack([task.encode(Example(texts=("",), target=target))[0] for target in targets]))


def test_scores_equal_scikit_learns_in_any_batches():
    task = fitted([50, 10, 1], 100)

    @given(st.data(), st.integers(2, 12))
    def check(data, rows):
        truth = data.draw(arrays(bool, (rows, 3)))
        logits = torch.from_numpy(data.draw(arrays(np.float32, (rows, 3), elements=st.floats(-9, 9, width=32))))
        cut = data.draw(st.integers(1, rows - 1))
        parts = (slice(cut), slice(cut, None))
        tally = joined(
            task.count(logits[p].numpy(), {"labels": batch_of(task, truth[p])["labels"].numpy()}, False) for p in parts
        )
        chances = logits.double().sigmoid().numpy()
        predicted, ours = chances >= task.thresholds(), task.metrics(tally)
        for mean in ("macro", "micro"):
            theirs = metrics.f1_score(truth, predicted, average=mean, zero_division=0)
            assert ours[f"{mean}_f1"] == pytest.approx(theirs)
        assert ours["loss"] == pytest.approx(3 * metrics.log_loss(truth.flat, chances.flat, labels=[0, 1]), abs=1e-4)
        each = [
            [row[k] for row in task.details(None, tally)["by_class"]] for k in ("precision", "recall", "f1", "support")
        ]
        assert np.allclose(each, metrics.precision_recall_fscore_support(truth, predicted, zero_division=0))

    check()


def test_balance_weighs_rare_labels_more_but_leaves_probabilities_fair():
    truth = np.arange(200)[:, None] < [100, 20, 2]
    pulls = []
    for balance in (0, 0.5, 1):
        task = fitted([100, 20, 2], 200, f"task.balance={balance}")
        logits = torch.tensor(logit(truth.mean(0))).repeat(200, 1).requires_grad_()
        task.loss(lambda _, logits=logits: logits, batch_of(task, truth)).total.backward()
        assert logits.grad.sum(0).abs().max() < 1e-3  # The true frequencies are the minimum.
        pulls.append(-logits.grad[0, 2] / -logits.grad[0, 0])
    assert 4 * pulls[0] < pulls[1] < pulls[2] / 4


def simulated(rows, seed, error):
    """Logits that are off by `error` from fair ones, for labels from common to rare, with the truth."""
    chance = np.random.default_rng(seed)
    fair = chance.normal(np.linspace(-1, -7, 12), 2, (rows, 12))
    return fair + error, chance.random(fair.shape) < expit(fair)


@pytest.mark.parametrize("error", [0, -2, np.tile([2, -2], 6)], ids=["fair", "timid", "mixed"])
def test_thresholds_come_near_the_best_on_new_rows(error):
    (logits, truth), (new_logits, new_truth) = simulated(8000, 0, error), simulated(30_000, 1, error)
    prior = logit(truth.mean(0))
    predicted = expit(new_logits) >= best_thresholds(histogram(logits, truth, prior), prior)
    curves = (metrics.precision_recall_curve(*pair) for pair in zip(new_truth.T, new_logits.T, strict=True))
    best = np.mean([(2 * p * r / np.maximum(p + r, 1e-9)).max() for p, r, _ in curves])
    assert metrics.f1_score(new_truth, predicted, average="macro") > 0.9 * best
    assert metrics.f1_score(new_truth, new_logits >= 0, average="macro") < 0.85 * best


def test_one_stray_example_does_not_drag_a_threshold_down():
    logits, truth = simulated(300, 0, 0)
    prior = np.linspace(-1, -5, 12)
    truth[:, -1], truth[0, -1], logits[0, -1] = False, True, -8
    assert (expit(logits[:, -1]) >= best_thresholds(histogram(logits, truth, prior), prior)[-1]).mean() < 0.05


def test_without_evidence_thresholds_stay_at_their_defaults():
    prior = logit(np.array([0.5, 0.1, 0.01]))
    assert default_thresholds(prior) == pytest.approx([0.5, 0.25, 0.09], abs=0.002)
    for truth in (np.zeros((3, 3), bool), np.eye(3, dtype=bool)):  # No label at all, and no doubt at all.
        counts = histogram(np.where(truth, 30.0, -30.0), truth, prior)
        assert best_thresholds(counts, prior) == pytest.approx(default_thresholds(prior))


def test_a_saved_model_predicts_what_was_scored(seqlab):
    run = framework.train([*SMALL, "trainer.max_steps=6"])
    model, saved = framework.load(run.dir), json.loads((run.dir / "model/thresholds.json").read_bytes())["chosen"]
    assert list(saved.values()) != pytest.approx(default_thresholds(model.task.prior()))
    for split in ("val", "test"):
        examples = list(model.task.reader.split(split)())
        results = model.predict(examples)
        for result in results:
            ranked = sorted(result["probabilities"].items(), key=lambda item: -item[1])
            assert result["prediction"] == [name for name, chance in ranked if chance >= saved[name]]
        truth = [[name in example.target for name in NAMES] for example in examples]
        predicted = [[name in result["prediction"] for name in NAMES] for result in results]
        assert run.metrics[f"{split}/macro_f1"] == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))

    def scored(*overrides):
        return json.loads(seqlab("evaluate", run.dir, "--json", *overrides).out)["test/micro_f1"]

    assert scored() == pytest.approx(run.metrics["test/micro_f1"])
    assert scored("task.threshold=0") == pytest.approx(metrics.f1_score(truth, np.ones_like(truth), average="micro"))
    assert scored("task.threshold={cat:1,dog:1,鱼:1}") == 0


def test_the_three_forms_of_file_give_one_model():
    lines = ["data=fasttext", "task=multilabel", "data.train=pets.txt", *TABLE[3:]]
    forms = ([*TABLE, "data.labels=tags"], [*TABLE, "data.labels=[cat,dog,鱼]"], lines)
    runs = [framework.train([*form, "model=text_cnn", "trainer.max_steps=2", *QUICK]) for form in forms]
    assert len({(run.dir / "model/model.safetensors").read_bytes() for run in runs}) == 1


def test_a_stopped_run_predicts_and_then_resumes_exactly(seqlab):
    overrides = [*SMALL, "trainer.max_epochs=3", "data.batch_size=32"]
    framework.train([*overrides, "run_dir=whole"])
    stop_at(7, [*overrides, "run_dir=stopped"])
    best = max(epoch["val/macro_f1"] for epoch in json.loads(Path("stopped/history.json").read_text()))
    assert json.loads(seqlab("evaluate", "stopped", "--split", "val", "--json").out)["val/macro_f1"] == best > 0
    assert "Preparing" not in seqlab("resume", "stopped").err
    assert_same_outcome("stopped", "whole")
    assert Path("stopped/model/thresholds.json").read_bytes() == Path("whole/model/thresholds.json").read_bytes()


def test_an_extended_run_is_not_swayed_by_its_earlier_thresholds(seqlab):
    steady = [*SMALL, "schedule=constant", "schedule.warmup=0"]
    framework.train([*steady, "trainer.max_epochs=3", "run_dir=whole"])
    framework.train([*steady, "trainer.max_epochs=1", "run_dir=extended"])
    seqlab("resume", "extended", "trainer.max_epochs=3")
    assert_same_outcome("extended", "whole")


def test_init_keeps_the_head_for_the_same_labels_only(seqlab):
    framework.train([*SMALL, "trainer.max_steps=2", "run_dir=first"])
    again = ["train", *TABLE, "init=first", "trainer.max_steps=1", *QUICK]
    assert "new:" not in seqlab(*again, "data.labels=tags").err
    assert "new: head" in seqlab(*again, "data.labels=[cat,dog]").err


@pytest.mark.parametrize("encoder", sorted(components("encoder")))
def test_every_encoder_gets_a_gradient(encoder):
    task = build_task(plan([*TABLE, "data.labels=tags", "model=lstm", f"encoder={encoder}"]).config)
    task.fit(task.reader.split("train"))
    model = task.build()
    task.loss(
        model, as_tensors(task.stack([task.encode(example)[0] for example in task.reader.split("val")()]))
    ).total.backward()
    assert model.embedding.table.grad.abs().sum() > 0


def test_columns_alone_with_tensorboard():
    data = "data=table data.train=pets.csv data.numeric=size data.labels=tags"
    run = framework.train(f"model=features {data} trainer.max_steps=2 trainer.accelerator=cpu".split())
    assert list(framework.load(run.dir).predict([{"size": 12}])[0]["probabilities"]) == NAMES


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_data_frame_with_a_column_of_lists(library):
    texts = ["cat dog", "red", "dog runs", "big cat"] * 8
    texts = [f"{text} {number}" for number, text in enumerate(texts)]
    lists = [[name for name in NAMES if name in text] for text in texts]
    frame = pytest.importorskip(library).DataFrame({"text": texts, "tags": lists})
    overrides = "model=text_cnn data.text=text data.labels=tags optimizer.lr=0.03 trainer.max_steps=8".split()
    model = framework.load(framework.train([*overrides, *QUICK], train=frame))
    assert [sorted(result["prediction"]) for result in model.predict(frame)] == lists
    assert model.evaluate(frame)["test/macro_f1"] == 1


def test_a_sweep_is_ranked_by_macro_f1(seqlab, no_report):
    assert "macro_f1" in seqlab("train", "-m", *SMALL, "task.balance=0,1", "trainer.max_steps=2", "run_dir=sweep").out
    assert len({file.read_bytes() for file in Path("sweep").rglob("model.safetensors")}) == 2


def test_labels_that_training_lacks_get_a_notice(seqlab):
    Path("new.csv").write_text("text,tags\ncat,cat;Dog\ndog,Dog\n", encoding="utf-8")
    said = seqlab("inspect", *TABLE[:3], "data.labels=tags", "data.test=new.csv").err
    assert said.count("'Dog' never occurs") == 1 and "new.csv, line 2" in said
    assert 'has a 1 in the column "bird"' in seqlab("inspect", *TABLE, "data.labels=[cat,dog,bird]").err


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("data.labels=[bird]", "no label in any row"),
        ("data.labels=[cat,bird]", "only the label 'cat'"),
        ("data.labels=tags task.threshold={cow:0.3}", "task.threshold: the label 'cow'"),
        ("data.labels=tags task.threshold=30", "task.threshold: found 30"),
        ("data.labels=tags task.class_weights=balanced", 'no such option of task "multilabel"'),
    ],
)
def test_refusals_come_before_any_run(seqlab, overrides, message):
    assert message in seqlab("train", *TABLE, *overrides.split(), status=2).err
    assert not Path("outputs").exists()


def test_an_experiment_file_sets_the_task_and_the_inherited_head():
    framework.train([*SMALL, "trainer.max_steps=1", "run_dir=first"])
    Path("mine/experiment").mkdir(parents=True)
    text = "# @package _global_\ninit: first\ntask: {balance: 0.2}\nhead: {pooling: mean}\n"
    Path("mine/experiment/own.yaml").write_text(text)
    config = plan(["experiment=own", *TABLE, "data.labels=tags"], "mine").config
    assert (config["task"]["balance"], config["head"]["pooling"], config["encoder"]["width"]) == (0.2, "mean", 8)


def test_the_how_to_gives_a_useful_model_with_default_settings(follow, capsys):
    printed = follow("docs/multilabel.md", quick=["trainer.logger=false"], skip="seqlab train experiment")
    scores = json.loads(Path("tagger/metrics.json").read_text())
    assert scores["test/macro_f1"] > 0.8 and scores["test/micro_f1"] > 0.9
    answer = next(out for command, out in printed.items() if command.startswith("seqlab predict"))
    assert "delivery" in answer and "refund" in answer and "billing" not in answer
    assert {"login", "billing"} == set(capsys.readouterr().out.split("'")[1::2])


def test_goemotions_has_its_rows_and_names(real_data):
    reader = build_task(plan(["data=goemotions", f"data_dir={real_data}"]).config).reader
    targets = {split: [example.target for example in reader.split(split)()] for split in ("train", "val", "test")}
    assert [len(rows) for rows in targets.values()] == [43_410, 5_426, 5_427]
    assert sum(len(row) > 1 for row in targets["train"]) == 7_102
    assert [sum(name in row for row in targets["train"]) for name in ("admiration", "grief")] == [4_130, 77]
