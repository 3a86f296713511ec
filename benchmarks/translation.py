"""Training and beam search on Multi30k, beside eole, Joey NMT and CTranslate2.

The peers read seqlab's tokens, ready cut and spelled as numbers, and so spend no time on tokenizing.
"""

import math
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import mean

from sacrebleu import corpus_bleu

import framework
from benchmarks.bench import Bench, BenchmarkError, Job
from benchmarks.report import Comparison, memory, profile, shares, throughput
from benchmarks.subject import Subject
from framework.export import export_model
from framework.store.saved_model import WEIGHTS, SavedModel
from framework.training.precision import mixed_precisions

_SPECIAL = ("<blank>", "<unk>", "<s>", "</s>")  # eole's names for seqlab's first four ids.
_READS_SOURCE = re.compile(r"^encoder\.|(cross_attention|decoder)\.attention\.(key|value|score)")
_LEAST_AGREEMENT = 0.95  # Of greedy outputs. The limits on their length differ, and rounding may break a tie.


def _write(path: Path, rows: Iterable[Sequence[int]]) -> str:
    spelled = (" ".join(_SPECIAL[i] if i < len(_SPECIAL) else str(i) for i in ids) for ids in rows)
    path.write_text("".join(f"{line}\n" for line in spelled), encoding="utf-8")
    return str(path)


def _vocabulary(folder: Path, size: int) -> str:
    return _write(folder / "vocabulary", ([i] for i in range(size)))


def _peer_job(bench: Bench, subject: Subject) -> Job:
    """The training pairs without start and end tokens: each peer adds those that it wants."""
    folder, split = bench.scratch(), subject.train
    for side, field in (("source", "tokens"), ("target", "target_tokens")):
        _write(folder / f"train.{side}", (split.get(field, row)[1:-1].tolist() for row in range(len(split))))
    vocabulary = _vocabulary(folder, len(subject.task.text.tokenizer.tokens))
    return {"corpus": str(folder / "train"), "vocabulary": vocabulary, "pairs": len(split)}


def _operations(subject: Subject) -> float:
    """For each real target token."""
    targets = (subject.train.lengths("target_tokens") - 1).sum()
    sources, sentences = subject.train.lengths("tokens").sum() / targets, len(subject.train) / targets
    tied = subject.model.head.output.weight is subject.model.embedding.table

    def uses(name: str) -> float:
        if name == "embedding.table":
            return tied
        return sources if _READS_SOURCE.search(name) else sentences if "bridge" in name else 1

    return subject.operations(uses)


def transformer(bench: Bench) -> Iterator[Comparison]:
    """Training the Transformer of `experiment=speed_transformer`."""
    subject, pace = Subject(["experiment=speed_transformer"]), {"do": "train", "warm_up": 3, "steps": 4}
    peer = _peer_job(bench, subject) | pace | {"model": "transformer"}
    results = bench.race(
        {
            "seqlab": pace | {"worker": "with_seqlab", "overrides": subject.overrides},
            "eole": peer | {"worker": "with_eole"},
            "eole, same dropout": peer | {"worker": "with_eole", "same_dropout": True},
            "Joey NMT": peer | {"worker": "with_joeynmt", "warm_up": 2, "steps": 1},
        },
        turns=4,
        profiled=["seqlab", "eole, same dropout"],
    )
    notes = shares(results, _operations(subject), bench.limit)
    yield from throughput("Transformer training", "tokens/s", results, {"eole, same dropout": 1.4}, notes)
    yield memory("Transformer training", results, "eole", at_most=1)
    yield from profile("Transformer training", results, "eole, same dropout")


def bfloat16(bench: Bench) -> Iterator[Comparison]:
    """Training that Transformer in mixed precision, beside eole in each precision that it has."""
    if "bf16-mixed" not in mixed_precisions(bench.device):
        print("| Transformer training in bfloat16 | | | | | | This hardware has no bfloat16 |")
        return
    subject, pace = Subject(["experiment=speed_transformer"]), {"do": "train", "warm_up": 3, "steps": 4}
    peer = _peer_job(bench, subject) | pace | {"worker": "with_eole", "model": "transformer", "same_dropout": True}
    ours = pace | {"worker": "with_seqlab", "overrides": [*subject.overrides, "trainer.precision=bf16-mixed"]}
    peers = {f"eole in {precision}, same dropout": peer | {"precision": precision} for precision in ("fp32", "bf16")}
    results = bench.race({"seqlab": ours} | peers, turns=4, profiled=["seqlab", "eole in bf16, same dropout"])
    yield from throughput("Transformer training in bfloat16", "tokens/s", results, dict.fromkeys(peers, 2), {})
    yield from profile("Transformer training in bfloat16", results, "eole in bf16, same dropout")


def lstm(bench: Bench) -> Iterator[Comparison]:
    """Training the LSTM with attention of `experiment=speed_lstm`."""
    subject, pace = Subject(["experiment=speed_lstm"]), {"do": "train", "warm_up": 3, "steps": 5}
    results = bench.race(
        {
            "seqlab": pace | {"worker": "with_seqlab", "overrides": subject.overrides},
            "eole": pace | _peer_job(bench, subject) | {"worker": "with_eole", "model": "lstm"},
        },
        turns=4,
    )
    notes = shares(results, _operations(subject), bench.limit)
    yield from throughput("LSTM translation training", "tokens/s", results, {"eole": 1.3}, notes)
    yield memory("LSTM translation training", results, "eole")


def trained_run(bench: Bench) -> Path:
    """The Transformer that was named, or else one that is trained now."""
    if bench.run is None:
        print("Training a Transformer for three epochs. Name one with --run to skip this.", file=sys.stderr)
        bench.run = bench.scratch() / "run"
        overrides = ["experiment=speed_transformer", "data.batch_tokens=1024", f"trainer.accelerator={bench.device}"]
        command = [sys.executable, "-m", "framework", "train", *overrides, f"run_dir={bench.run}"]
        subprocess.run(command, env=bench.environment, stdout=sys.stderr, check=True)
    return bench.run


def beam(bench: Bench) -> Iterator[Comparison]:
    """Beam search over test2016 with the same weights."""
    run, folder = trained_run(bench), bench.scratch()
    saved, field = SavedModel.open(run), framework.load(run, device="cpu").task.text
    examples = list(Subject(["experiment=speed_transformer"]).task.reader.read_split("test"))
    examples.sort(key=lambda example: len(field.encode(example)["tokens"]))  # So all sides form the same batches.
    (folder / "text").write_text("".join(f"{example.texts[0]}\n" for example in examples), encoding="utf-8")
    ids = [field.encode(example)["tokens"].tolist() for example in examples]
    (folder / "numbers").write_text("".join(" ".join(map(str, row)) + "\n" for row in ids), encoding="utf-8")
    ours = {"worker": "with_seqlab", "source": str(folder / "text")}
    eole = {"worker": "with_eole", "model": "transformer", "weights": str(saved.folder / WEIGHTS)}
    eole |= {"vocabulary": _vocabulary(folder, len(field.tokenizer.tokens)), "source": _write(folder / "ids", ids)}
    jobs: dict[str, Job] = {"seqlab": ours | {"run": str(run)}, "eole": eole}
    for precision in ("float32", "int8"):
        export = folder / precision
        export_model(saved, export, precision == "int8", "ctranslate2")
        jobs[f"export in {precision}"] = ours | {"run": str(export)}
        peer = {"worker": "with_ctranslate2", "source": str(folder / "numbers"), "max_tokens": field.max_length - 1}
        jobs[f"CTranslate2 in {precision}"] = peer | {"model": str(export / "ctranslate2")}
    search = {"do": "translate", "beam": 5, "batch": 64, "lines": 64, "steps": 1}
    jobs = {side: job | search | {"output": str(folder / side)} for side, job in jobs.items()}
    results = bench.race(jobs, turns=math.ceil(len(examples) / 64))

    def outputs(side: str, suffix: str) -> list[str]:
        lines = (folder / f"{side}.{suffix}").read_text("utf-8").splitlines()
        if jobs[side]["worker"] == "with_seqlab":
            return lines
        return [field.tokenizer.decode(int(word) for word in line.split() if word.isdigit()) for line in lines]

    def comparison(work: str, side: str, peer: str, goal: float | None = None) -> Iterator[Comparison]:
        greedy, same = (mean(map(str.__eq__, outputs(side, s), outputs(peer, s))) for s in ("greedy", "beam"))
        # The beams stop by different rules, so it is the greedy outputs that show the models to be the same.
        if greedy < _LEAST_AGREEMENT:
            raise BenchmarkError(f"Only {greedy:.0%} of {peer}'s greedy outputs are ours. Is {run} of the usual shape?")
        bleu = [corpus_bleu(outputs(s, "beam"), [[example.target for example in examples]]).score for s in (side, peer)]
        note = f"BLEU {bleu[0]:.1f} and {bleu[1]:.1f}; the same output for {same:.1%}, and {greedy:.1%} when greedy"
        pair = {"seqlab": results[side], peer: results[peer]}
        yield from throughput(work, "sentences/s", pair, {peer: goal} if goal else {}, {peer: note})

    yield from comparison("Beam 5", "seqlab", "eole", 1.5)
    yield from comparison("Beam 5", "seqlab", "CTranslate2 in float32")
    for precision in ("float32", "int8"):
        yield from comparison(f"Beam 5, export in {precision}", f"export in {precision}", f"CTranslate2 in {precision}")
    yield memory("Beam 5", results, "eole")
