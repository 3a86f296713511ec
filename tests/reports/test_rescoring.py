"""`seqlab evaluate SWEEP`."""

import json
import statistics
from pathlib import Path

import pytest


def test_a_sweep_is_scored_at_other_lengths_as_each_of_its_runs_would_be(seqlab):
    Path("text.txt").write_text("the cat sat on the mat and the dog lay by the door\n" * 200)
    small = "embedding.width=16 encoder.width=16 encoder.layers=1 data.max_length=16 trainer.max_steps=2"
    data = "task=language_model data=corpus data.train=text.txt tokenizer=char"
    seqlab("train", "-m", "model=lstm,gpt2", "seed=1,2", *f"{data} {small} run_dir=sweep".split())
    rows = json.loads(seqlab("evaluate", "sweep", "data.max_length=8,64", "--json", "--plot", "lengths.png").out)
    rows = {(row["name"], row["values"]["data.max_length"]): row for row in rows}
    assert len(rows) == 4
    runs = [path.parent for path in Path("sweep").glob("*/run.json") if "model=gpt2" in path.read_text()]
    metric = rows["gpt2", "8"]["metric"]
    alone = [json.loads(seqlab("evaluate", str(run), "data.max_length=8", "--json").out)[metric] for run in runs]
    assert len(alone) == 2 and rows["gpt2", "8"]["score"] == pytest.approx(statistics.fmean(alone))
    assert rows["lstm", "64"]["score"] > 0
    assert rows["gpt2", "64"]["score"] is None and "16" in rows["gpt2", "64"]["reason"]  # Its positions are learned.
    assert Path("lengths.png").read_bytes().startswith(b"\x89PNG")
    # A layer of an LSTM has four matrices for its input and four for its state; two operations for each weight.
    (lstm, *_) = (path for path in Path("sweep").glob("*/metrics.json") if path.parent not in runs)
    metrics = json.loads(lstm.read_text())
    assert 2 * 8 * 16 * 16 < metrics["flops_per_token"] < 2 * metrics["parameters"]
