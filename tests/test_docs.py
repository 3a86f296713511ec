"""The manual: its tutorial runs, and its links lead somewhere."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import framework
from framework.config.composition import plan

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_tutorial_runs_as_written(seqlab, capsys):
    page, printed = ROOT / "docs/tutorial.md", {}
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, ROOT / arguments[0]], check=True)
        elif arguments[0] != "serve":  # It runs until it is stopped; see `serving/`.
            assert program == "seqlab"
            printed.setdefault(arguments[0], seqlab(*arguments).out)
    assert printed["predict"] == "bad\n" and "transformer_encoder" in printed["compare"]
    with open("labelled.csv", encoding="utf-8-sig", newline="") as file:
        assert next(csv.reader(file)) == ["id", "review", "prediction"]
    assert Path("comparison/report_files/ranking.tex").exists() and Path("shipped/model.onnx").exists()
    (program,) = blocks(page, "python")
    exec(program, {})
    assert capsys.readouterr().out.startswith("good ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


QUICK = ["trainer.max_steps=2", "trainer.limit_val_batches=1", "trainer.limit_test_batches=0"]


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
def test_the_page_on_python_runs_as_written(follow, capsys):
    follow("docs/api.md")
    assert "\nbad\n" in capsys.readouterr().out and Path("mine/manifest.json").exists()


def test_the_page_on_training_runs_as_written(follow, private_registry):
    Path("reviews.csv").write_text("text,label\n" + "".join(f"row {n},{n % 2}\n" for n in range(20)))
    own = "model=lstm data=table data.train=reviews.csv data.text=text data.label=label run_dir=RUN".split()
    framework.train([*own, *QUICK])
    printed = follow("docs/training.md", [*QUICK, "data.limit=40"], {"/new/place": str(Path.cwd())})
    assert len(printed) == 11 and Path("averaged/csv/version_0/metrics.csv").exists()


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("judging", "gradients.png"),
        ("comparing", "folds/verdict.json"),
        ("series", "next.png"),
        ("shipping", "small/model.onnx"),
    ],
)
def test_a_page_runs_as_written(follow, page, written):
    follow(f"docs/{page}.md", QUICK[:2], {"--minutes 1": "--minutes 0.01"}, skip="pip |curl |seqlab serve ")
    assert Path(written).exists()


def test_the_page_on_few_labels_runs_as_written(follow, save_bert):
    save_bert("encoder", "BertModel")
    follow("docs/few_labels.md", swap={"sentence-transformers/all-MiniLM-L6-v2": "encoder"}, skip="seqlab serve ")
    assert Path("shipped/model.onnx").exists() and Path("probe/report_files/abstention.png").exists()


def test_the_commands_on_devices_are_accepted():
    """Starting the processes, with `torchrun` too, is tested in `training/`, as is a plug-in's accelerator."""
    for line in "".join(blocks(ROOT / "docs/devices.md", "sh")).replace("\\\n", "").splitlines():
        if " train " in line and "plugins=" not in line:
            overrides = [word.partition(",")[0] for word in shlex.split(line.partition(" train ")[2]) if "=" in word]
            assert plan(overrides).config["trainer"]["devices"] in (2, "auto")
