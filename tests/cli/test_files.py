"""No output takes the place of something that a command or a run needs, and no report outlives its model."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import framework
from tests.training.recipes import recipe


@pytest.fixture
def run():
    Path("stop.txt").write_text("black")
    return framework.train(recipe("classify", "trainer.max_steps=2", "tokenizer.stop_words=stop.txt", "run_dir=run"))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_no_output_replaces_an_input_or_a_file_of_the_run(seqlab, run):
    shutil.copy("labels.csv", "new.csv")
    os.link("labels.csv", "linked.csv")
    Path("alias.csv").symlink_to("new.csv")
    seqlab("export", "run", "shipped")
    before = contents()
    for name in (
        "labels.csv",
        "linked.csv",
        "new.csv",
        "alias.csv",
        "stop.txt",
        "run/run.json",
        "run/model/labels.json",
    ):
        assert "would be lost" in seqlab("predict", "run", "--input", "new.csv", "--output", name, status=2).err
    seqlab("predict", "shipped", "a", "--output", "labels.csv", status=2)
    for name in ("labels.csv", "new.csv"):
        seqlab("evaluate", "run", "data.train=new.csv", "--errors", name, status=2)
    assert contents() == before
    for _ in range(2):  # An earlier output may be written again.
        seqlab("predict", "run", "--input", "new.csv", "--output", "run/out.csv")


def test_no_picture_replaces_the_image_that_it_is_of(seqlab, trained):
    run = trained("model=vit data.examples=100")
    Path("photos").mkdir()
    Image.new("L", (16, 16)).save("photos/one.png")
    before = contents()
    for command in ("explain", "attention"):
        seqlab(command, run.dir, "photos/one.png", "--output", "photos/one.png", status=2)
    seqlab("predict", run.dir, "--input", "photos", "--output", "photos/one.png", status=2)
    assert contents() == before


def test_a_resumed_run_loses_its_old_reports_and_nothing_else(seqlab, run):
    seqlab("report", "run", "--no-baselines")
    seqlab("compare", "run", "--no-baselines", "--output", "elsewhere")
    Path("run/notes.html").write_text("mine")
    Path("run/report_files/mine.csv").write_text("mine")
    seqlab("resume", "run")
    assert Path("run/report.html").exists()
    seqlab("resume", "run", "trainer.max_steps=4")
    assert not Path("run/report.html").exists() and os.listdir("run/report_files") == ["mine.csv"]
    assert Path("run/notes.html").exists() and Path("elsewhere/report.html").exists()
