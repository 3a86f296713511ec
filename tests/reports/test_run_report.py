"""`seqlab report`, `evaluate --errors`, probabilities, baselines and paired verdicts."""

import csv
import random
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

import framework
from framework.data.readers.table import TableReader
from framework.inference.outcomes import outcomes
from framework.pictures import canvas
from framework.pictures.confusion import confusion_figure
from framework.reports.latex import latex_table
from framework.tasks.classify.baselines import fit_baselines
from framework.tasks.classify.report import calibration_bins
from tests.training.recipes import QUICK, recipe

HOSTILE = "<script>document.title='hacked'</script><img src=x onerror=\"document.title='hacked'\">"
OWN = ["model=lstm", "data=table", "data.train=own.csv", "data.text=text", "data.label=label", *QUICK]


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_own(rows=120):
    chance = random.Random(0)
    with open("own.csv", "w", encoding="utf-8", newline="") as file:
        cells = [(n, f"=好吃 {HOSTILE} {n}", chance.choice(["好<b>评", "$差_评%"])) for n in range(rows)]
        csv.writer(file).writerows([("id", "text", "label"), *cells])


@pytest.mark.parametrize(
    ("kind", "figures", "tables"),
    [
        ("classify", "confusion precision_recall calibration", "classes mistakes baselines"),
        ("images", "confusion calibration", "mistakes"),
        ("multilabel", "precision_recall calibration", "classes mistakes baselines"),
        ("regress", "residuals", "mistakes baselines"),
        ("tag", "confusion", "mistakes baselines"),
        ("entities", "confusion", "classes mistakes baselines"),
        ("translate", "", "samples mistakes"),
        ("forecast", "forecast_worst forecast_typical", "mistakes baselines"),
        ("language_model", "", "samples"),
        ("pretrain", "", ""),
    ],
)
def test_each_task_gets_what_suits_it(seqlab, run_of, request, kind, figures, tables):
    seqlab("report", run_of(kind).dir, "--output", "page.html")
    wanted = {f"{name}.{form}" for name in ["curves", *figures.split()] for form in ("svg", "png")}
    wanted |= {f"{name}.{form}" for name in ["metrics", *tables.split()] for form in ("csv", "tex")}
    assert wanted <= {path.name for path in Path("page_files").iterdir()}
    (loss,) = (row for row in rows_of("page_files/metrics.csv") if row["metric"] == "loss")
    assert float(loss["test"]) == pytest.approx(run_of(kind).metrics["test/loss"], abs=0.006)
    if kind == "entities":
        cells = {row[side] for row in rows_of("page_files/confusions.csv") for side in ("true", "predicted")}
        assert "PET" in cells <= {"PET", "(no entity)", "(wrong ends)"}
    tab = request.getfixturevalue("tab")  # Without a browser, all above has still been checked.
    tab.open(Path("page.html").absolute().as_uri())
    tab.assert_fits()
    assert "loss" in tab.texts("dt")


def test_in_a_browser_users_text_stays_text(seqlab, tab):
    write_own()
    run = framework.train([*OWN, "trainer.max_steps=1", "run_dir=run"])
    seqlab("report", run.dir)
    tab.open((run.dir / "report.html").as_uri())
    assert tab.driver.title == "seqlab: run" and HOSTILE in tab.find("body").text and not tab.texts("script, b, td img")
    tab.assert_fits()
    widths = tab.run("return [...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 4 and min(widths) > 100


def test_without_its_data_a_page_has_what_the_run_holds_and_foreign_files_stay(seqlab):
    run = framework.train(recipe("classify", "trainer.max_steps=1", "run_dir=run"))
    Path("labels.csv").unlink()
    (run.dir / "report_files").mkdir()
    (run.dir / "report_files/curves.png").write_text("mine")
    for _ in range(2):
        assert "cannot be read" in seqlab("report", "run").err
    assert "Scores" in (run.dir / "report.html").read_text("utf-8")
    assert (run.dir / "report_files/curves.png").read_text() == "mine"
    Path("mine.html").write_text("mine")
    assert "not written by seqlab" in seqlab("report", "run", "-o", "mine.html", status=2).err


def test_chinese_is_drawn_with_the_extras_font_or_left_as_text(monkeypatch):
    def picture(form, *names):
        return canvas.render(confusion_figure({(0, 0): 1, (1, 1): 1, (0, 1): 0, (1, 0): 0}, list(names)), form)

    assert picture("png", "好", "差") != picture("png", "猫", "狗")  # Boxes would all look the same.
    monkeypatch.setattr(canvas, "chinese_font", lambda: None)
    assert "好" in picture("svg", "好", "差").decode().replace("<!-- 好 -->", "")


def test_errors_have_the_users_columns_for_held_out_rows(seqlab):
    write_own()
    run = framework.train([*OWN, "data.test_share=0.3", "trainer.max_steps=1", "run_dir=run"])
    seqlab("evaluate", "run", "--errors", "wrong.csv")
    wrong, own = rows_of("wrong.csv"), rows_of("own.csv")
    assert list(wrong[0]) == ["id", "text", "label", "prediction", "probability", "error", "origin"]
    assert len(wrong) == round(36 * (1 - run.metrics["test/accuracy"])) > 0
    assert all(row["label"] == own[int(row["id"])]["label"] != row["prediction"] for row in wrong)
    assert all(row["text"].startswith("'=") for row in wrong)
    assert (sure := [float(row["probability"]) for row in wrong]) == sorted(sure, reverse=True)
    assert "data.train" in seqlab("evaluate", "run", "--errors", "own.csv", status=2).err and rows_of("own.csv") == own


@pytest.mark.parametrize("kind", ["regress", "entities", "translate", "multilabel", "forecast", "images"])
def test_errors_of_other_tasks_come_worst_first(seqlab, run_of, kind):
    seqlab("evaluate", run_of(kind).dir, "--errors", "wrong.csv")
    errors = [float(row["error"]) for row in rows_of("wrong.csv")]
    assert errors == sorted(errors, reverse=True) and errors[-1] > 0


def test_the_mean_error_is_the_metric(run_of):
    errors = [outcome.error for outcome in outcomes(framework.load(run_of("regress")))]
    assert np.mean(errors) == pytest.approx(run_of("regress").metrics["test/mae"], rel=1e-4)


def test_a_table_can_carry_probabilities(seqlab, run_of):
    run = run_of("classify")
    seqlab("predict", run.dir, "-i", run.dir.parent / "labels.csv", "-o", "out.csv", "--probabilities")
    row = rows_of("out.csv")[0]
    (expected,) = framework.load(run).predict(row["text"])
    assert {name: float(row[f"probabilities.{name}"]) for name in ("True", "False")} == pytest.approx(
        expected["probabilities"], abs=1e-6
    )
    assert "\tFalse=0." in seqlab("predict", run.dir, "a cat", "--probabilities").out
    assert "labels" in seqlab("predict", run_of("translate").dir, "a", "--probabilities", status=2).err


def test_temperature_scaling_lowers_the_validation_loss_and_keeps_the_classes():
    write_own(400)
    plain, scaled = (
        framework.train([*OWN, "trainer.max_steps=5", "optimizer.lr=0.1", f"task.temperature_scaling={on}"])
        for on in (False, True)
    )
    assert scaled.metrics["val/loss"] < plain.metrics["val/loss"]
    assert scaled.metrics["val/accuracy"] == plain.metrics["val/accuracy"]
    assert framework.load(scaled).evaluate()["val/loss"] == pytest.approx(scaled.metrics["val/loss"])


def test_baselines_find_what_is_there_to_find():
    chance = random.Random(0)
    rows = [(chance.choice(["好吃", "难吃"]), chance.random(), n) for n in range(600)]
    lines = (f"很{word} {n},{x},{word},{x > 0.7}\n" for word, x, n in rows)
    Path("rows.csv").write_text("text,x,by_text,by_x\n" + "".join(lines), encoding="utf-8")
    by_text, by_x = (
        fit_baselines(TableReader(train="rows.csv", text="text", numeric="x", label=label, test_share=0.25))
        for label in ("by_text", "by_x")
    )
    assert (
        by_text["TF-IDF, linear"]["test/accuracy"] == 1 > 0.7 > by_text["boosted trees on the columns"]["test/accuracy"]
    )
    assert by_x["boosted trees on the columns"]["test/accuracy"] > 0.97
    assert by_x["majority class"]["test/accuracy"] == pytest.approx(np.mean([x <= 0.7 for _, x, _ in rows]), abs=0.01)


def test_the_calibration_curve_is_scikit_learns():
    rng = np.random.default_rng(0)
    sure = rng.uniform(0.4, 1, 500)
    right = rng.random(500) < sure**2
    stated, observed, _ = calibration_bins(right, sure)
    np.testing.assert_allclose([observed, stated], calibration_curve(right, sure, n_bins=10))


TABLE = latex_table(["#", "a_b"], [[1200, "\\input{x} & 5% $ ~ ^"], [2, "[x] 0.5 ± 0.1"]])


def test_latex_keeps_users_text_as_text():
    assert "1,200 & \\textbackslash{}input\\{x\\} \\& 5\\% \\$ " in TABLE and "\\# & a\\_b \\\\" in TABLE


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles():
    Path("t.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{TABLE}\\end{{document}}"
    )
    assert subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True).returncode == 0
