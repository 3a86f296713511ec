import random
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import framework
from framework.data.readers.table import TableReader
from framework.metrics.intervals import jackknife, wilson
from framework.store.run_folder import Run

TABLE = "model=ngrams data=table data.train=a.csv data.text=text data.label=label trainer.logger=false".split()


def write(rows):
    rng = random.Random(0)
    Path("a.csv").write_text("text,label\n" + "".join(f"w{n} w{n % 7},{rng.randrange(2)}\n" for n in range(rows)))


@pytest.mark.parametrize(("right", "rows"), [(3, 3), (0, 8), (76, 120)])
def test_the_interval_of_a_share_is_wilsons(right, rows):
    assert wilson(right / rows, rows) == pytest.approx(stats.binomtest(right, rows).proportion_ci(method="wilson"))


@pytest.mark.parametrize("blocks", range(3, 11))
def test_the_interval_of_a_mean_is_students(blocks):
    values = np.random.default_rng(0).normal(20, 1, blocks)
    found = jackknife(values.mean(), [np.delete(values, n).mean() for n in range(blocks)])
    assert found == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), rel=1e-4)


def test_a_perfect_f1_on_few_rows_is_not_certain():
    assert jackknife(1.0, [1.0] * 5, share_of=5)[0] < 0.6


@pytest.mark.parametrize(("rows", "share", "held"), [(32, None, 8), (300, None, 50), (900, None, 90), (32, 0.1, 3)])
def test_a_small_file_holds_out_more_unless_a_share_is_typed(rows, share, held):
    write(rows)
    assert len(list(TableReader(train="a.csv", text="text", label="label", val_share=share).read_split("val"))) == held


def test_a_few_rows_neither_choose_the_model_nor_stop_training(seqlab):
    write(32)
    result = seqlab("train", *TABLE, "trainer.max_epochs=30", "run_dir=r")
    run = Run(Path("r"))
    assert run.record["best_step"] == run.metrics["steps"] == 30
    low, high = stats.binomtest(round(8 * run.metrics["val/accuracy"]), 8).proportion_ci(method="wilson")
    assert f"(95% interval {low:.4g} to {high:.4g}) on 8 rows" in result.err
    assert all(len(line.split()) == 2 for line in result.out.splitlines() if line)
    assert framework.train([*TABLE, "trainer.max_epochs=30", "patience=1"]).metrics["steps"] < 30
