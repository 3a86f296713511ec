"""The reports as a reader meets them: their links, their commands, and their layout in a browser."""

import shlex
import shutil
import subprocess
from collections import Counter
from contextlib import chdir
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import framework
from framework.core.messages import in_decimals
from framework.data.series import Series
from framework.metrics.entity_scores import confusions
from framework.pictures.canvas import render
from framework.pictures.narrow import make_narrow
from framework.reports.run_summary import own_scores
from framework.tasks.forecast.report import forecast_figure
from tests.browser import PHONE
from tests.reports.folders import make, seeds
from tests.training.recipes import EVERY_KIND, QUICK, write_data

ODD = "评论 #1 (it's).csv"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Its folder and its data have names that a shell and a link must quote."""
    with chdir(tmp_path_factory.mktemp("pages")):
        write_data()
        shutil.copy("labels.csv", ODD)
        data = {"data": "table", "data.train": str(Path(ODD).absolute()), "data.text": "text", "data.label": "label"}
        sizes = {"encoder.width": 8, "embedding.width": 8, "data.batch_size": 4, "trainer.max_steps": 10}
        quick = dict(override.split("=") for override in QUICK) | {"trainer.logger": False, "patience": None}
        return framework.sweep({"model": ["lstm", "gru"], "run_dir": "比较 #1"} | data | sizes | quick).dir.absolute()


def follow_and_return(tab, page):
    """The heading and the commands of each page that the rows link to."""
    tab.open(page.absolute().as_uri())
    found = {}
    for number in range(len(tab.texts("td a"))):
        tab.driver.find_elements("css selector", "td a")[number].click()
        found[tab.find("h1").text] = tab.texts(".command")
        tab.assert_fits()
        tab.find("nav a").click()
        assert tab.driver.current_url == page.absolute().as_uri()
    return found


def test_each_row_leads_to_its_run_and_back_and_the_commands_can_be_pasted(tab, sweep, seqlab):
    pages = follow_and_return(tab, sweep / "report.html")
    assert sorted(pages) == ["00_model-lstm", "01_model-gru"]
    assert tab.texts("h1 + p")[0].startswith("Too few seeds to call") and "accuracy" in tab.texts("dt")
    tab.assert_fits()
    tab.open((sweep / "01_model-gru/report.html").as_uri())
    assert [path.get_attribute("d").count("M") for path in tab.driver.find_elements("css selector", ".dots")] == [2] * 3

    shell = subprocess.run(["sh", "-c", "printf '%s\\0' " + pages["01_model-gru"][0]], capture_output=True, check=True)
    program, *words = shell.stdout.decode().split("\0")[:-1]
    seqlab(*words)
    (again,) = Path("outputs").glob("*/model/model.safetensors")
    assert program == "seqlab" and again.read_bytes() == (sweep / "01_model-gru/model/model.safetensors").read_bytes()


def test_the_report_command_fills_in_the_best_runs_and_a_later_comparison_keeps_them(tab, sweep, seqlab):
    copy = shutil.copytree(sweep, Path("copy"))
    shutil.rmtree(copy / "00_model-lstm/model")
    assert "00_model-lstm shows no predictions" in seqlab("report", copy, "--no-baselines").err
    full = (copy / "01_model-gru/report.html").read_text("utf-8")
    (copy / "00_model-lstm/report.html").write_text("mine")
    seqlab("compare", copy, "--no-baselines")
    assert (copy / "01_model-gru/report.html").read_text("utf-8") == full and "The worst mistakes" in full
    assert (copy / "00_model-lstm/report.html").read_text() == "mine"
    pages = follow_and_return(tab, copy / "report.html")
    seqlab(*shlex.split(pages["01_model-gru"][-1])[1:])
    assert len(pages) == 2 and Path("wrong.csv").exists()


def test_a_comparison_writes_into_no_run_and_links_unfinished_ones_too(tab, seqlab):
    runs = [*seeds("很长的名字" * 8, 0.0000123, 0.0000125), make(None, "gru", status="failed", reason="<b>NaN")]
    seqlab("compare", "runs", "--output", "out")
    assert not list(Path("runs").rglob("*.html"))
    assert sorted(follow_and_return(tab, Path("out/report.html"))) == [runs[1].dir.name, runs[2].dir.name]
    assert "0.0000124 ± " in tab.find(".ranked").text
    tab.assert_fits()
    tab.resize(PHONE)  # There each figure is drawn anew, in one column, and is not shrunk.
    script = "return [...document.images].map(i => [i.width / i.naturalWidth, i.height > i.width])"
    assert tab.until(lambda: all(scale > 0.85 and upright for scale, upright in tab.run(script)))


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_each_metric_has_a_line_that_says_what_it_means(run_of, kind):
    task = framework.load(run_of(kind)).task
    names = {name.partition("/")[2] for name in own_scores(type(task), run_of(kind).metrics)}
    assert [name for name in {*names, *task.reports} if not task.view.meaning(name)] == []


def test_a_taggers_confusions_are_by_entity():
    true = ["B-PER I-PER O B-LOC O B-ORG I-ORG O B-PER O".split()]
    said = ["B-PER I-PER O B-ORG O B-ORG O O O B-LOC".split()]
    pairs = [("PER", "PER"), ("LOC", "ORG"), ("ORG", "(wrong ends)"), ("PER", "(no entity)"), ("(no entity)", "LOC")]
    assert confusions(true, said) == Counter(pairs)


@pytest.mark.parametrize(("frequency", "steps"), [("D", 30), ("D", 55), ("h", 100), ("MS", 30), ("min", 200)])
def test_dates_on_an_axis_do_not_overlap(frequency, steps):
    series = Series(np.ones((steps, 1)), pd.date_range("2024-01-20", periods=steps, freq=frequency), frequency)
    step = {name: {"sold": 1.0} for name in ("prediction", "lower", "upper")}
    figure = forecast_figure([series], [step] * 3, steps)
    for _ in ("wide", "narrow"):
        render(figure, "svg")
        figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
        assert len(boxes) > 1 and all(left.x1 + 2 < right.x0 for left, right in pairwise(boxes))
        make_narrow(figure)


def test_a_small_metric_keeps_three_digits():
    assert " ".join(map(in_decimals, (0.5, 0.0, 0.00001234, -0.0052))) == "0.5000 0.0000 0.0000123 -0.00520"
