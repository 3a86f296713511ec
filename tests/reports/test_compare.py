import base64
import csv
import json
import statistics
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from framework.io.storage import write_json
from framework.reports.comparison import Comparison
from framework.store.run_folder import Run
from tests.reports.folders import make, seeds


def csv_rows(path="runs/leaderboard.csv"):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_seeds_are_one_row_and_validation_alone_decides(seqlab, no_report):
    seeds("lstm", 0.70, 0.72, 0.77, test=0.99)
    seeds("gru", 0.8, 0.9, test=0.1)
    make(None, "gru", 5, status="failed", reason="The loss is nan.")
    lines = [" ".join(line.split()) for line in seqlab("compare", "runs").out.splitlines()]
    assert lines[0] == "reviews.csv, classify: ranked by val/accuracy, highest first"
    assert lines[1] == "# model seeds val/accuracy test/accuracy vs gru clear parameters training best run"
    # Student's t is 12.706 for two seeds and 4.303 for three.
    assert lines[3].startswith("1 gru 2 of 3 0.8500 ± 0.6353 0.1000 ± 0.0000 1,234 2.0 s")
    assert lines[4].startswith("2 lstm 3 0.7300 ± 0.0896 0.9900 ± 0.0000 -0.1200 no") and any(
        "failed The loss is nan." in x for x in lines
    )
    gru, lstm, failed = csv_rows()
    assert float(lstm["val/accuracy_std"]) == pytest.approx(statistics.stdev([0.70, 0.72, 0.77]))
    assert (gru["rank"], gru["seeds"], failed["status"], failed["reason"]) == ("1", "2", "failed", "The loss is nan.")


def test_a_loss_is_ranked_from_the_lowest():
    (ranking,) = Comparison([make(2.0, "a", monitor="val/loss"), make(1.0, "b", monitor="val/loss")]).rankings
    assert [ranking.name(entry) for entry in ranking.entries] == ["b", "a"]


LANGUAGE_MODEL = {"task": {"name": "language_model"}, "tokenizer": {"name": "char"}}
BY_WORDS = LANGUAGE_MODEL | {"tokenizer": {"name": "word"}}


@pytest.mark.parametrize(
    ("first", "second", "rankings"),
    [
        ({}, {"data": "other"}, 2),
        ({}, {"monitor": "val/loss"}, 2),
        ({}, {"config": {"task": {"name": "regress"}}}, 2),
        ({}, {"config": {"data": {"name": "shapes"}}}, 2),
        ({"config": {"trainer": {"limit_val_batches": None}}}, {"config": {"trainer": {"limit_val_batches": 2}}}, 2),
        ({"config": LANGUAGE_MODEL, "monitor": "val/loss"}, {"config": BY_WORDS, "monitor": "val/loss"}, 2),
        (*({"config": config, "monitor": "val/bits_per_character"} for config in (LANGUAGE_MODEL, BY_WORDS)), 1),
        ({}, {"config": {"data": {"name": "table", "train": "/elsewhere/copy.csv"}}}, 1),
    ],
)
def test_only_runs_that_were_measured_alike_are_ranked_together(first, second, rankings):
    comparison = Comparison([make(0.5, "lstm", **first), make(0.6, "gru", **second)])
    assert len(comparison.rankings) == len({ranking.title for ranking in comparison.rankings}) == rankings


def test_columns_are_what_was_chosen_and_whatever_else_tells_rows_apart():
    def config(encoder, rate, decay=0.0, **options):
        return {"encoder": {"name": encoder, **options}, "optimizer": {"name": "adam", "lr": rate, "decay": decay}}

    runs = [
        make(0.9, "vit", config=config("transformer", 0.1, heads=4), typed=["optimizer.lr=0.1", "threads=2"]),
        make(0.8, "lstm", config=config("recurrent", 0.2)),
    ]
    assert Comparison(runs).rankings[0].columns == ["model", "optimizer.lr"]
    runs.append(make(0.7, "lstm", config=config("recurrent", 0.2, decay=0.5)))  # Its file was edited in between.
    assert Comparison(runs).rankings[0].columns == ["model", "optimizer.lr", "optimizer.decay"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_users_text_stays_text(seqlab):
    names = ["<script>alert(1)</script>", "=1+cmd|x", "[bold]$\\frac$评论\x1b[2J\nrow"]
    for score, name in enumerate(names):
        make(score / 10, name, config={"data": {"name": "table", "train": "/d/<i>.csv"}})
    make(None, status="failed", reason="<img src=x> \x1b[2J")
    out = seqlab("compare", "runs").out
    assert "\x1b" not in out and "[bold]$\\frac$评论\\x1b[2J\\nrow" in out
    assert csv_rows()[1]["model"] == "'=1+cmd|x"
    page = Page("runs/report.html")
    assert not {tag for tag, _ in page.tags} & {"script", "link", "i"}
    assert all(own["href"].startswith("report_files/run_") for tag, own in page.tags if tag == "a")
    assert names[0] in page.text and "<img src=x>" in page.text and "<i>.csv" in page.text
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 2 and all(source.startswith("data:image/svg+xml;base64,") for source in sources)
    curves = base64.b64decode(sources[0].partition(",")[2])
    assert not [node for node in ElementTree.fromstring(curves).iter() if node.tag.endswith("script")]
    assert all(colour in curves for colour in (b"#0072b2", b"#d55e00", b"#009e73"))


def test_json_has_an_object_for_each_run_and_writes_nothing(seqlab):
    done, running = make(0.5, test=float("nan")), make(None, status="running")
    first, second = json.loads(seqlab("compare", "runs", done.dir, "--json").out, parse_constant=pytest.fail)
    assert (first["dir"], first["status"], first["overrides"]) == (str(done.dir), "done", ["model=lstm"])
    assert (first["metrics"]["val/accuracy"], first["metrics"]["test/accuracy"]) == (0.5, None)
    assert (second["dir"], second["status"], second["metrics"]) == (str(running.dir), "stopped", {})
    assert not Path("runs/leaderboard.csv").exists()


def test_damage_and_foreign_files_cost_nothing_else(seqlab, no_report):
    make(0.5)
    (make(0.9, "gru").dir / "metrics.json").write_text("{")
    Path("runs/leaderboard.csv").write_text("mine")
    result = seqlab("compare", "runs")
    assert "lstm" in result.out and "gru" not in result.out and "metrics.json" in result.err
    assert Path("runs/leaderboard.csv").read_text() == "mine"
    Path("empty").mkdir()
    assert "no run" in seqlab("compare", "empty", status=2).err
    assert "nowhere" in seqlab("compare", "runs", "nowhere", status=2).err
    seqlab("compare", "runs", "empty")
    assert len(list(Path("outputs").glob("*_comparison/leaderboard.csv"))) == 1


def test_compare_imports_neither_torch_nor_hydra():
    seeds("lstm", 0.5, 0.6)
    code = "import sys; from framework.cli import main; sys.modules.update(torch=None, hydra=None); sys.exit(main())"
    subprocess.run([sys.executable, "-c", code, "compare", "runs", "--output", "out"], check=True, capture_output=True)
    assert Path("out/report.html").exists() and len(csv_rows("out/leaderboard.csv")) == 1


def test_warnings_show_in_the_terminal_the_json_and_the_page(seqlab):
    everywhere, once = "Half of the rows repeat.", "Training <b>diverged</b>."
    make(0.5, warnings=[everywhere])
    second = make(0.6, "gru", warnings=[everywhere, once])
    lines = [f"Every run: {everywhere}", f"{second.dir.name}: {once}"]
    assert set(lines) <= set(seqlab("compare", "runs").out.splitlines())
    assert all(line in Page("runs/report.html").text for line in lines)
    listed = json.loads(seqlab("compare", "runs", "--json").out)
    assert [run["warnings"] for run in listed] == [[everywhere], [everywhere, once]]


def test_lists_of_components_read_as_typed_and_their_options_tell_rows_apart():
    def stack(*mixers):
        return {"encoder": {"name": "stack", "mixers": list(mixers)}}

    gru, whole, near = {"name": "gru"}, {"name": "attention", "window": None}, {"name": "attention", "window": 4}
    runs = [make(0.9, config=stack(gru, whole)), make(0.8, config=stack(gru, near)), make(0.7, config=stack(whole))]
    (ranking,) = Comparison(runs).rankings
    assert (
        ranking.name(ranking.entries[1], ranking.columns) == "encoder.mixers=[gru,attention] encoder.mixers.1.window=4"
    )


def test_how_a_run_was_carried_out_makes_no_new_row():
    plain = {"logger": "tensorboard", "fast": True, "trainer": {"num_workers": 0}, "callbacks": None}
    other = {"logger": [{"name": "csv", "flush": 1}], "fast": False, "trainer": {"num_workers": 2}, "callbacks": None}
    runs = [make(0.5, config=plain), make(0.5, seed=2, config=other), make(0.4, config=plain | {"callbacks": ["ema"]})]
    (ranking,) = Comparison(runs).rankings
    assert [(ranking.name(e), e.seeds) for e in ranking.entries] == [("callbacks=null", 2), ("callbacks=[ema]", 1)]


@pytest.mark.parametrize(
    ("name", "change"), [("transformer_lm", "mlp=swiglu"), ("sweep/01_cell-gru", "callbacks=[ema]")]
)
def test_a_run_of_the_first_release_is_a_seed_of_an_equal_new_one(name, change):
    from framework import runs
    from framework.config.composition import plan

    old = Run(Path(__file__).parents[1] / "compatibility/release_1" / name)
    new = []
    for more in (["seed=2"], ["seed=3", change]):
        planned = plan([*old.record["overrides"], "optimizer=adamw", "trainer.precision=32-true", *more])
        for option in {"keep", "val_share", "batch_size", "distractors"} & old.config["data"].keys():
            planned.config["data"][option] = old.config["data"][option]  # Its default has changed since.
        planned.config["task"] |= old.config["task"]
        new.append(runs.create(planned, Path(more[0]).absolute()))
        new[-1].update(status="done", data=old.record["data"])
        write_json(new[-1].dir / "metrics.json", old.metrics)
    for others, rows in ((new, [1, 2]), (new[1:], [1, 1])):
        assert sorted(entry.seeds for entry in Comparison([old, *others]).rankings[0].entries) == rows
