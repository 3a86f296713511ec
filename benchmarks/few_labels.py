"""Few labels: seqlab's defaults beside the short scripts that people write instead.

    python -m benchmarks.few_labels [ngrams] [probe] [pairs] [chinese] [images] [student] [entities]

It needs the data sets in `$SEQLAB_DATA`, the model hub, and for `entities` the package `python-crfsuite`. Each side is
a process of its own, whose CPU seconds count from its start. The checkpoints are fetched and converted beforehand.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import framework
from framework.config.composition import plan
from framework.huggingface import import_to_cache
from framework.io.storage import cache_folder
from framework.store.run_folder import Run
from framework.tasks import build_task

DATA = Path(os.environ.get("SEQLAB_DATA", ""))
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DINOV2 = "facebook/dinov2-small"
TESTED_IMAGES = 50  # Of each class. The encoder takes most of an hour over all 10,000.
SCRATCH = Path(tempfile.gettempdir(), "seqlab_few_labels")


def timed(*arguments: object) -> tuple[str, float]:
    """What a Python process printed, and its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ours(name: str, *arguments: str, command: str = "train") -> tuple[Run, float]:
    """A run that finds nothing in the cache but the converted checkpoints."""
    for folder in (SCRATCH / name, *(cache_folder() / kind for kind in ("vectors", "prepared", "baselines", "taught"))):
        shutil.rmtree(folder, ignore_errors=True)
    _, seconds = timed("-m", "framework", command, *arguments, f"run_dir={SCRATCH / name}")
    return Run(SCRATCH / name), seconds


def script(*arguments: object) -> tuple[float, float]:
    """The score of one in `workers/short_scripts.py`."""
    printed, seconds = timed("-m", "benchmarks.workers.short_scripts", *arguments)
    return json.loads(printed.splitlines()[-1]), seconds


def row(work: str, own: tuple[Run, float], theirs: tuple[float, float], metric: str = "accuracy") -> None:
    """Print one row of the table."""
    score = own[0].metrics[f"test/{metric}"]
    print(f"| {work} | {100 * score:.1f} | {own[1]:.0f} | {100 * theirs[0]:.1f} | {theirs[1]:.0f} |", flush=True)


def table(train: Path, test: Path, text: str, label: str) -> list[str]:
    """The overrides for two files."""
    return ["data=table", f"data.train={train}", f"data.test={test}", f"data.text={text}", f"data.label={label}"]


def banking(rows: int) -> tuple[Path, Path, str, str]:
    """So many rows of each class, and the whole test split."""
    return DATA / f"banking77/train_{rows}.csv.gz", DATA / "banking77/test.csv.gz", "text", "category"


def calibration_error(run: Run) -> float:
    """On Banking77's test split, over ten bins of equal width."""
    from framework.tasks.classify.report import calibration_bins

    test = pd.read_csv(banking(10)[1])
    lines = framework.load(run).predict(test["text"])
    right = np.array([line["prediction"] for line in lines]) == test["category"].to_numpy()
    stated, observed, counts = calibration_bins(
        right, np.array([max(line["probabilities"].values()) for line in lines])
    )
    return float(np.average(abs(stated - observed), weights=counts))


def ngrams() -> None:
    """Nothing pre-trained."""
    for rows in (5, 10):
        run = ours(f"ngrams_{rows}", *table(*banking(rows)))
        row(f"Banking77, {rows} a class, ngrams", run, script("tf_idf", *banking(rows)))
        print(f"Calibration error {calibration_error(run[0]):.3f}")


def probe() -> None:
    """On MiniLM."""
    import_to_cache(MINILM)
    for rows in (5, 10):
        run = ours(f"probe_{rows}", "model=linear_probe", f"init={MINILM}", *table(*banking(rows)))
        row(f"Banking77, {rows} a class, linear_probe", run, script("sentence_vectors", *banking(rows), MINILM))
        print(f"Calibration error {calibration_error(run[0]):.3f}")


def pairs() -> None:
    """MiniLM, fine-tuned."""
    import_to_cache(MINILM)
    for rows in (5, 10):
        run, seconds = ours(f"setfit_{rows}", "model=setfit", f"init={MINILM}", *table(*banking(rows)))
        print(f"| Banking77, {rows} a class, setfit | {100 * run.metrics['test/accuracy']:.1f} | {seconds:.0f} | | |")
        print(f"Calibration error {calibration_error(run):.3f}", flush=True)


def chinese() -> None:
    """32 reviews."""
    import_to_cache(MULTILINGUAL)
    files = DATA / "eprstmt/train_0.jsonl.gz", DATA / "eprstmt/test_public.jsonl.gz", "sentence", "label"
    row("eprstmt, ngrams", ours("eprstmt", *table(*files)), script("characters", *files))
    run = ours("eprstmt_auto", *table(*files), "--allow-downloads", "--minutes=2", command="auto")
    row("eprstmt, auto --allow-downloads", run, script("sentence_vectors", *files, MULTILINGUAL))


def images() -> None:
    """The first ten of each class, as files of their own size."""
    import_to_cache(DINOV2)
    reader = build_task(plan(["data=fashion_mnist", "data.val_share=0.001"]).config).reader
    for split, most in (("train", 10), ("test", TESTED_IMAGES)):
        for number, example in zip(range(40 * most), reader.read_split(split), strict=False):
            (folder := SCRATCH / "images" / split / example.target).mkdir(parents=True, exist_ok=True)
            if len(list(folder.iterdir())) < most:
                Image.fromarray(example.image).save(folder / f"{number}.png")
    train, test = SCRATCH / "images/train", SCRATCH / "images/test"
    data = ["data=image_folder", f"data.train={train}", f"data.test={test}"]
    run = ours("dinov2", "model=linear_probe", f"init={DINOV2}", *data)
    row("Fashion-MNIST, 10 a class, linear_probe", run, script("image_vectors", train, test, DINOV2))


def student() -> None:
    """Of the run that `probe` left. Speed is that of predicting the test split, without loading the model."""
    teacher, texts = Run(SCRATCH / "probe_10"), pd.read_csv(banking(10)[1])["text"]
    taught = [f"teacher={teacher.dir}", f"data.unlabelled={DATA / 'banking77/train.csv.gz'}"]
    for run in (teacher, ours("student", "model=text_cnn", *taught, *table(*banking(10)))[0]):
        model, start = framework.load(run), time.process_time()
        model.predict(texts)
        speed = len(texts) / (time.process_time() - start)
        print(f"{run.dir.name}: {100 * run.metrics['test/accuracy']:.1f}, {speed:,.0f} texts a second", flush=True)


def entities() -> None:
    """300 sentences."""
    run = ours("entities", "data=resume_ner", "data.limit=300")
    row("resume_ner, 300 sentences", run, script("crf", "data=resume_ner", "data.limit=300"), "entity_f1")


WORK: list[Callable[[], None]] = [ngrams, probe, pairs, chinese, images, student, entities]

if __name__ == "__main__":
    os.environ["SEQLAB_CACHE"] = str(SCRATCH / "cache")
    print("| Work | seqlab | Seconds | The script | Seconds |\n|---|---|---|---|---|")
    for work in WORK:
        if work.__name__ in sys.argv[1:] or not sys.argv[1:]:
            work()
