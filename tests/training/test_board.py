import json
from contextlib import chdir
from html.parser import HTMLParser
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboard import plugin_util
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins import base_plugin
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.custom_scalar import metadata as custom_scalars
from tensorboard.plugins.hparams.hparams_plugin import HParamsPlugin
from werkzeug.test import Client

from framework.store.run_folder import find_runs
from framework.training.board import code_block
from tests.reports.folders import seeds

QUICK = ["trainer.max_steps=4", "trainer.val_check_interval=2", "trainer.log_every_n_steps=1"]


@pytest.fixture(scope="module")
def sweep(seqlab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    models = ["model=lstm,vit", "encoder.heads=2", "cell=gru", "optimizer=adamw", "optimizer.lr=0.01,0.9"]
    with chdir(folder), mock.patch("framework.reports.report.write_report"), mock.patch("gc.collect"):
        seqlab("train", "-m", "data=shapes", "data.examples=80", *models, "encoder.layers=1", *QUICK, "run_dir=s")
    return folder / "s"


def ask_hparams(folder, route, **request):
    """What TensorBoard's own server answers its HParams page."""
    events = plugin_event_multiplexer.EventMultiplexer()
    events.AddRunsFromDirectory(str(folder)).Reload()
    context = base_plugin.TBContext(data_provider=data_provider.MultiplexerDataProvider(events, str(folder)))
    return json.loads(Client(HParamsPlugin(context).get_plugin_apps()[route]).post("/", json=request).data)


def test_hparams_has_every_swept_column_and_each_trials_best_metrics(sweep):
    experiment = ask_hparams(sweep, "/experiment")
    columns = [column["name"] for column in experiment["hparamInfos"]]
    assert {"encoder.heads", "cell"} <= {*columns} and columns[:2] == ["model", "optimizer.lr"]
    opening = [metric["name"]["tag"].removeprefix("Learning result/") for metric in experiment["metricInfos"][:5]]
    assert opening == ["1 val_accuracy", "2 val_f1", "3 parameters", "4 train_seconds", "5 steps"]

    statuses = ["STATUS_UNKNOWN", "STATUS_SUCCESS"]
    rows = ask_hparams(sweep, "/session_groups", sliceSize=99, allowedStatuses=statuses)["sessionGroups"]
    runs = find_runs(sweep)
    assert [row["name"] for row in rows] == [run.dir.name for run in runs] and len(rows) == 4
    for row, run in zip(rows, runs, strict=True):
        shown = {metric["name"]["tag"]: metric["value"] for metric in row["metricValues"]}
        assert shown["best/val_loss"] == pytest.approx(run.metrics["val/loss"])
        assert shown["Learning result/1 val_accuracy"] == pytest.approx(run.metrics["val/accuracy"])
        assert row["hparams"]["optimizer.lr"] == run.config["optimizer"]["lr"]
        assert row["hparams"].get("encoder.heads") == run.config["encoder"].get("heads")
    assert any(run.record["best_step"] < 4 for run in runs)  # Otherwise the last value would pass for the best.


def test_tensorboard_opens_on_curves(sweep):
    run = find_runs(sweep)[0]
    events = EventAccumulator(str(run.dir)).Reload()
    first = sorted(events.Tags()["scalars"], key=lambda tag: tag.split("/"))[:3]
    assert first == ["Learning/train_loss", "Learning/val_accuracy", "Learning/val_loss"]
    assert [point.value for point in events.Scalars(first[2])] == pytest.approx([h["val/loss"] for h in run.history])


@pytest.mark.usefixtures("no_report")
def test_each_contender_has_its_mean_and_a_band_over_its_seeds(seqlab):
    for run in [*seeds("../lstm", 0.3, 0.6, 0.9), *seeds("gru", 0.5)]:
        (run.dir / "events.out.tfevents.1").touch()
    Path("runs/sweep.json").write_text("{}")
    for _ in range(2):  # The second replaces the first.
        seqlab("compare", "runs")
    (file,) = Path("runs/mean").rglob("events.*")
    events = EventAccumulator(str(file.parent), {"tensors": 0}).Reload()
    (stored,) = events.Tensors(custom_scalars.CONFIG_SUMMARY_TAG)
    (category,) = layout_pb2.Layout.FromString(stored.tensor_proto.string_val[0]).category
    (series,) = category.chart[0].margin.series
    drawn = [[point.value for point in events.Scalars(tag)] for tag in (series.lower, series.value, series.upper)]
    np.testing.assert_allclose(drawn, [[0.1, 0.3], [0.2, 0.6], [0.3, 0.9]], rtol=1e-6)
    assert category.chart[0].title == "val/accuracy" and file.parent.name == "-lstm" and series.value < "Learning"


def test_a_classifier_has_curves_pictures_and_vectors(sweep):
    run = find_runs(sweep)[-1]
    events = EventAccumulator(str(run.dir)).Reload()
    for name in ("loss", "learning_rate", "gradient_norm", "tokens_per_second"):
        assert [point.step for point in events.Scalars(f"train/{name}")] == [1, 2, 3, 4]
    assert [point.value for point in events.Scalars("val/loss")] == pytest.approx([h["val/loss"] for h in run.history])
    assert {*events.Tags()["images"]} == {"confusion", "attention/encoder", "model", "gradient"}
    labels, vectors = (next(run.dir.rglob(name)).read_text().splitlines() for name in ("metadata.tsv", "tensors.tsv"))
    assert len(labels) == len(vectors) == run.record["val_examples"] and events.PluginTagToContent("projector")


def test_a_translation_has_samples_attention_and_its_tokens(seqlab):
    seqlab("train", "data=dates", "data.examples=60", "task.beam=1", "trainer.max_steps=1", "run_dir=r")
    events = EventAccumulator("r").Reload()
    samples, config = (events.Tensors(f"{tag}/text_summary")[-1].tensor_proto for tag in ("samples", "config"))
    assert b"reference" in samples.string_val[0] and b"name: dates" in config.string_val[0]
    assert "attention/cross" in events.Tags()["images"]
    assert "7" in next(Path("r").rglob("metadata.tsv")).read_text(encoding="utf-8").splitlines()


MARKUP = [
    "```",
    "~~~",
    "\n",
    "\r",
    "\n\n",
    "\x0c",
    " ",
    "\t",
    "![x](x.png)",
    "<b>",
    "</pre>",
    "# ",
    "* ",
    "[a]: b",
    "评",
]


@given(st.lists(st.sampled_from(MARKUP)).map("".join))
def test_tensorboard_renders_no_markup_in_users_text(text):
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(plugin_util.markdown_to_safe_html(code_block(f"x{text}")))
    assert tags == {"pre", "code"}


def test_a_picture_that_fails_does_not_cost_the_model(seqlab, monkeypatch):
    def fail(figure):
        raise RuntimeError("no canvas")

    monkeypatch.setattr("framework.pictures.canvas.to_pixels", fail)
    said = seqlab("train", "model=self_attention_rnn", "data.examples=60", "trainer.max_steps=2", "run_dir=run").err
    assert "RuntimeError: no canvas" in said and len(seqlab("predict", "run", "a b").out.split()) == 1
