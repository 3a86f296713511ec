"""The lessons, and what they need of every sweep."""

import json
import re
from pathlib import Path

import pytest

from framework.config.catalog import config_files
from framework.store.run_folder import find_runs

LESSONS = [name for name in config_files("experiment") if name.startswith("lessons/")]
BRIEF = "trainer.max_steps=1 trainer.val_check_interval=1 trainer.limit_val_batches=1 trainer.limit_test_batches=0"
BRIEF += " trainer.logger=false trainer.enable_checkpointing=false seed=1 optimizer.lr=1e-3"
# Offline data, and one value of each swept number.
SMALL = {
    "attention": "data.length=3",
    "bidirectional": "data=parity data.limit=9",
    "forgetting": "data.distance=2",
    "pretraining": "data=keyword init=null data.limit=9",
    "recall": "data.pairs=2",
    "stacking": "data=shapes data.limit=9",
    "transformer": "",
    "vit": "data.limit=9",
}


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_is_a_fair_sweep_that_ends_in_a_figure(seqlab, name):
    overrides = f"experiment={name} {BRIEF} {SMALL[Path(name).name]} data.examples=200 run_dir=lesson"
    said = seqlab("train", "-m", *overrides.split()).err
    assert json.loads(Path("lesson/sweep.json").read_text())["sweeper"] == "fair"
    assert {run.status for run in find_runs(Path("lesson"))} == {"done"}
    assert Path(re.search("^Figure: (.*)", said, re.MULTILINE)[1]).is_file()


def test_a_swept_number_gets_a_verdict_at_each_value(seqlab):
    grid = "hydra/sweeper=fair data=keyword data.examples=300 model=gru encoder.width=8 data.limit=40,80 seed=1,2"
    more = "freeze=null,[embedding,encoder] optimizer.lr=0.05 trainer.max_steps=40 trainer.logger=false run_dir=sweep"
    done = seqlab("train", "-m", *grid.split(), *more.split())
    runs = [(run.config, run.metrics["val/accuracy"]) for run in find_runs(Path("sweep"))]
    for limit in (40, 80):
        signed = [-score if config["freeze"] else score for config, score in runs if config["data"]["limit"] == limit]
        (line,) = re.findall(f"^At data.limit={limit}. .*", done.out, re.MULTILINE)
        assert f" by {abs(sum(signed)) / 2:.2g} in val/accuracy" in line
    assert "Figure: sweep/report_files/by_data.limit.png" in done.err
    assert "At data.limit=80." in Path("sweep/report.html").read_text("utf-8")
