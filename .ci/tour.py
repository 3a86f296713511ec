"""Do the main jobs with the seqlab that is installed, in an empty folder and without a network.

It needs nothing but `seqlab[all]`. Arguments name the jobs to do; by default all are done.
"""

import csv
import io
import json
import os
import random
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
import time
import traceback
import urllib.request
from collections.abc import Iterable
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow.parquet
import safetensors.torch
import torch

import framework.cli

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
REVIEWS = "data=table data.train=reviews.csv data.text=review data.label=label"
COLOURS = {"red": "红色", "green": "绿色", "blue": "蓝色", "black": "黑色", "white": "白色"}
ANIMALS = {"cat": "小猫", "dog": "小狗", "bird": "小鸟", "fish": "金鱼", "horse": "骏马"}


def seqlab(command: str) -> str:
    """Run a command in this process, which saves importing torch again, and return what it printed."""
    print(f"$ seqlab {command}", flush=True)
    with redirect_stdout(io.StringIO()) as printed:
        status = framework.cli.main(shlex.split(command))
    assert not status, f"exit status {status}\n{printed.getvalue()}"
    return printed.getvalue()


def answer(command: str) -> Any:
    return json.loads(seqlab(f"{command} --json"))


def expect(found: object, wanted: object) -> None:
    assert found == wanted, f"expected {wanted!r}, found {found!r}"


def write(name: str, lines: Iterable[str]) -> None:
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def served(model: str, text: str) -> Any:
    """The prediction of a server on this machine, started by the installed command."""
    command = [str(Path(sys.executable).with_name("seqlab")), "serve", model, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            addresses = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr or ())
            address = next(filter(None, addresses), None)
            assert address, "the server did not start"
            body, headers = json.dumps({"inputs": [text]}).encode(), {"Content-Type": "application/json"}
            request = urllib.request.Request(f"{address[0]}/predict", body, headers)
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
                return json.load(response)["predictions"][0]
        finally:
            server.terminate()


def first_screen() -> None:
    """The README's commands, with fewer steps and less time."""
    runpy.run_path(str(EXAMPLES / "make_reviews.py"), run_name="__main__")
    leaderboard = seqlab(f"train -m hydra/sweeper=fair model=lstm,ngrams seed=1,2,3 {REVIEWS} trainer.max_steps=100")
    assert "lstm" in leaderboard and "ngrams" in leaderboard, leaderboard
    (sweep,) = Path("outputs").iterdir()
    (ranking,) = json.loads((sweep / "verdict.json").read_text("utf-8"))["rankings"]
    expect([len(row["runs"]) for row in ranking["rows"]], [3, 3])
    assert ranking["rows"][0]["metrics"]["val/accuracy"] > 0.6 and ranking["pairs"][0]["low"] is not None, ranking
    assert list(sweep.rglob("*.tex")) and list(sweep.rglob("events.out.tfevents.*"))

    text = "The soup was cold, but the fish was great."
    seqlab(f"auto {REVIEWS} --minutes 0.3 run_dir=best")
    seqlab("report best")
    assert "accuracy" in Path("best/report.html").read_text("utf-8")
    assert any(token["weight"] for token in answer(f"explain best '{text}'")["tokens"])
    seqlab("export best shipped")
    trained, shipped = answer(f"predict best '{text}'"), served("shipped", text)
    assert abs(shipped["probabilities"]["good"] - trained["probabilities"]["good"]) < 1e-3, (shipped, trained)


def pretraining() -> None:
    """BERT with WordPiece learns that each animal has its own colour."""
    sentences = [f"The {animal} is {colour}." for animal, colour in zip(ANIMALS, COLOURS, strict=True)]
    write("prose.txt", (" ".join(random.choices(sentences, k=8)) + "\n" for _ in range(100)))
    seqlab(
        "train model=bert task=pretrain data=corpus data.train=prose.txt tokenizer=wordpiece data.max_length=16 "
        "embedding.width=32 encoder.width=32 encoder.layers=1 optimizer.lr=1e-2 trainer.max_steps=300 run_dir=bert"
    )
    expect(answer("predict bert 'The dog [MASK] green.'")["prediction"].lower(), "the dog is green.")


def translation() -> None:
    """English to Chinese with byte pairs, exported too."""
    pairs = [(f"{a} {b}", COLOURS[a] + ANIMALS[b]) for a in COLOURS for b in ANIMALS]
    chosen = [random.sample(pairs, 2) for _ in range(600)]
    write("pairs.tsv", (f"a {one[0]} and a {other[0]}\t{one[1]}和{other[1]}" for one, other in chosen))
    seqlab(
        "train model=seq2seq_attention data=pairs data.train=pairs.tsv tokenizer=bpe tokenizer.vocab_size=80 "
        "embedding.width=48 encoder.width=48 decoder.width=48 optimizer.lr=2e-2 trainer.max_steps=250 "
        "run_dir=translator"
    )
    scores = answer("evaluate translator")
    assert scores["val/bleu"] > 80, scores
    seqlab("export translator shipped")
    for model in ("translator", "shipped"):
        expect(answer(f"predict {model} 'a red cat and a blue dog'")["prediction"], "红色小猫和蓝色小狗")


def importing() -> None:
    """A published BERT, written by hand: it averages its tokens, of which two speak for a label."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "film", "##s", "good", "差"]
    table = torch.tensor([[0.0, 0, 1, -1]] * 7 + [[1, -1, 0, 0], [-1, 1, 0, 0]])
    block = "bert.encoder.layer.0"
    passing = [f"{block}.attention.self.value", f"{block}.attention.output.dense", "bert.pooler.dense"]
    silent = [f"{block}.{name}" for name in "attention.self.query attention.self.key intermediate.dense".split()]
    norms = [f"{name}.LayerNorm" for name in ("bert.embeddings", f"{block}.attention.output", f"{block}.output")]
    layers = {name: torch.eye(4) for name in passing} | {name: torch.ones(4) for name in norms}
    layers |= {name: torch.zeros(4, 4) for name in [*silent, f"{block}.output.dense"]}
    layers["classifier"] = table[-2:].clone()
    weights = {f"{name}.weight": weight for name, weight in layers.items()}
    weights |= {f"{name}.bias": torch.zeros(len(weight)) for name, weight in layers.items()}
    for name, rows in {"word": table, "position": torch.zeros(16, 4), "token_type": torch.zeros(2, 4)}.items():
        weights[f"bert.embeddings.{name}_embeddings.weight"] = rows
    config = {
        "model_type": "bert",
        "architectures": ["BertForSequenceClassification"],
        "id2label": {0: "liked", 1: "disliked"},
        "vocab_size": len(tokens),
        "max_position_embeddings": 16,
        "hidden_size": 4,
        "intermediate_size": 4,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    }
    Path("published").mkdir()
    safetensors.torch.save_file(weights, "published/model.safetensors")
    write("published/config.json", [json.dumps(config)])
    write("published/vocab.txt", tokens)
    seqlab("import published imported")
    expect(seqlab("predict imported 'Good films' '很差 film'").split(), ["liked", "disliked"])


def tagging() -> None:
    """Entities with a CRF, in a model that is then stored in eight bits."""
    people, places = ["Mira", "Tobin", "Ada", "Lev"], ["Velden", "Norby", "Oslo", "Lima"]
    fillers = "then today flew went to from and the old friend near left".split()
    tags = dict.fromkeys(people, "B-PER") | dict.fromkeys(places, "B-LOC") | dict.fromkeys(fillers, "O")
    sentences = (random.choices(list(tags), k=6) for _ in range(300))
    write("notes.conll", ("".join(f"{word}\t{tags[word]}\n" for word in words) for words in sentences))
    seqlab(
        "train model=bidirectional_rnn data=conll data.train=notes.conll head=crf optimizer.lr=2e-2 "
        "trainer.max_steps=60 run_dir=finder"
    )
    seqlab("export finder small --int8")
    for model in ("finder", "small"):
        entities = answer(f"predict {model} 'Tobin flew to Oslo'")["entities"]
        expect([(entity["text"], entity["label"]) for entity in entities], [("Tobin", "PER"), ("Oslo", "LOC")])


def forecasting() -> None:
    """PatchTST beats the last value, and continues the dates."""
    runpy.run_path(str(EXAMPLES / "make_demand.py"), run_name="__main__")
    seqlab(
        "train model=patch_tst data=series data.train=demand.csv data.time=date data.id=shop data.target=sold "
        "data.horizon=14 data.test_share=0.2 trainer.max_steps=100 run_dir=forecaster"
    )
    scores = answer("evaluate forecaster")
    assert scores["test/mae"] < 0.6 * scores["test/last_value_mae"], scores
    seqlab("predict forecaster --input demand.csv --output next.csv --plot next.png")
    _, *rows = csv.reader(Path("next.csv").read_text("utf-8-sig").splitlines())
    assert len(rows) == 28 and "2026-01-01" in rows[0], rows
    assert Path("next.png").read_bytes().startswith(b"\x89PNG")


def chinese_spreadsheets() -> None:
    """Chinese words from xlsx, with a figure, and predictions back into xlsx and Parquet."""
    verdicts = {"好吃": "好评", "新鲜": "好评", "难吃": "差评", "糟糕": "差评"}
    book = openpyxl.Workbook()
    book.active.append(["评论", "标签"])
    for number in range(300):
        dish, verdict = random.choice(["米饭", "面条", "饺子", "豆腐"]), random.choice(list(verdicts))
        book.active.append([f"第{number}次点的{dish}非常{verdict}。", verdicts[verdict]])
    book.save("评论.xlsx")
    seqlab("train model=text_cnn data=table data.train=评论.xlsx data.text=评论 data.label=标签 run_dir=模型")
    tokens = answer("explain 模型 饺子非常难吃。 --output 原因.png")["tokens"]
    expect(max(tokens, key=lambda token: token["weight"])["token"], "难吃")
    seqlab("predict 模型 --input 评论.xlsx --output 结果.xlsx")
    header, *rows = openpyxl.load_workbook("结果.xlsx").active.values
    expect(header, ("评论", "标签", "prediction"))
    expect([row[2] for row in rows], [row[1] for row in rows])
    seqlab("predict 模型 --input 评论.xlsx --output 结果.parquet")
    expect(pyarrow.parquet.read_table("结果.parquet")["prediction"].to_pylist(), [row[1] for row in rows])


def searching() -> None:
    """Optuna chooses the trials, and SymSpell mends a word."""
    runpy.run_path(str(EXAMPLES / "make_reviews.py"), run_name="__main__")
    seqlab(
        f"train -m hydra/sweeper=optuna hydra.sweeper.n_trials=3 model=ngrams {REVIEWS} tokenizer.spelling=true "
        "'optimizer.lr=interval(1e-3,1e-1)' trainer.max_steps=20 run_dir=search"
    )
    expect(len(list(Path("search").glob("*/run.json"))), 3)
    trials = [path.parent for path in Path("search").glob("*/metrics.json")]  # Some may have been pruned.
    expect(*(answer(f"predict {trials[0]} 'The soup was {word}'")["probabilities"] for word in ("terible", "terrible")))


JOBS = [first_screen, pretraining, translation, importing, tagging, forecasting, chinese_spreadsheets, searching]


def main(names: list[str]) -> int:
    assert Path(framework.__file__).is_relative_to(sys.prefix), f"{framework.__file__} is not the installed package"
    known, outcomes = {job.__name__: job for job in JOBS}, {}
    for name in names or known:
        random.seed(0)
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ |= {"SEQLAB_CACHE": f"{folder}/cache", "HF_HUB_OFFLINE": "1"}
            try:
                known[name]()
                outcomes[name] = f"passed in {time.monotonic() - started:.0f} s"
            except Exception:
                traceback.print_exc()
                outcomes[name] = "FAILED"
    print("", *(f"{name}: {outcome}" for name, outcome in outcomes.items()), sep="\n")
    return int("FAILED" in outcomes.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
