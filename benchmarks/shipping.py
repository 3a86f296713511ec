"""Exports and the server."""

import asyncio
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

import framework
from benchmarks.bench import Bench, BenchmarkError, Job, Rounds
from benchmarks.report import Comparison, throughput
from benchmarks.waiting import in_turns
from framework.config.composition import plan
from framework.core.messages import silenced
from framework.export import export_model
from framework.huggingface import import_model
from framework.store.saved_model import SavedModel
from framework.tasks import build_task

_MINILM, _MINILM_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
_CLIENTS, _REQUESTS = 32, 10_000
_POST = (
    b"POST /predict HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
)


def _sentences() -> list[str]:
    """SST-2's validation sentences, of about 20 words."""
    examples = build_task(plan(["model=lstm", "data=sst2"]).config).reader.read_split("val")
    return [example.texts[0] for example in islice(examples, 864)]


def _bilstm(bench: Bench) -> tuple[str, str]:
    """A run of `model=bidirectional_rnn`, and its export."""
    run, export = bench.folder / "bilstm", bench.folder / "bilstm_export"
    if not run.exists():
        with silenced():
            framework.train(["model=bidirectional_rnn", "data=sst2", "trainer.max_steps=200", f"run_dir={run}"])
            export_model(SavedModel.open(run), export)
    return str(run), str(export)


def _race(bench: Bench, sides: Mapping[str, Job], batch: int, steps: int) -> dict[str, Rounds]:
    """All sides must give nearly the same answers."""
    folder = bench.scratch()
    (folder / "texts.json").write_text(json.dumps(_sentences()), encoding="utf-8")
    shared = {"worker": "predicting", "texts": str(folder / "texts.json"), "batch": batch}
    jobs = {
        name: shared | {"warm_up": steps, "steps": steps, "answers": str(folder / f"{number}.npy")} | job
        for number, (name, job) in enumerate(sides.items())
    }
    results = bench.race(jobs, turns=3)
    first, *others = (np.load(str(job["answers"])) for job in jobs.values())
    if any(abs(other - first).max() > 0.1 for other in others):
        raise BenchmarkError("The sides give different answers.")
    return results


def export(bench: Bench) -> Iterator[Comparison]:
    """An exported BiLSTM: `seqlab predict` on one line, and one text at a time in Python."""
    run, shipped = _bilstm(bench)
    commands = {"torch": ["-c", "import torch"], "predict": ["-m", "framework", "predict", shipped, "a fine film"]}
    times = in_turns(bench, commands)
    yield Comparison("seqlab predict, an export", "s", times["predict"], "import torch", times["torch"], at_most=1 / 3)
    sides = {"seqlab": {"side": "seqlab", "model": shipped}, "its run": {"side": "seqlab", "model": run}}
    yield from throughput("An exported BiLSTM, one text", "texts/s", _race(bench, sides, 1, 288), {"its run": 4}, {})


def minilm(bench: Bench) -> Iterator[Comparison]:
    """Sentence vectors from an exported MiniLM in batches of 32, in float32 and in int8."""
    from huggingface_hub import hf_hub_download

    folder, tokenizer = bench.scratch(), hf_hub_download(_MINILM, "tokenizer.json")
    with silenced():
        import_model(_MINILM, folder / "model")
        for name in ("float32", "int8"):
            export_model(SavedModel.open(folder / "model"), folder / name, int8=name == "int8")
    sides: dict[str, Job] = {
        n: {"side": "seqlab", "model": str(folder / n), "vectors": True} for n in ("float32", "int8")
    }
    sides["published"] = {"side": "onnx", "model": hf_hub_download(_MINILM_ONNX, "onnx/model.onnx")}
    sides["transformers"] = {"side": "transformers", "model": _MINILM}
    results = _race(bench, {name: job | {"tokenizer": tokenizer} for name, job in sides.items()}, 32, 9)
    for ours, theirs, peer, goal in (
        ("float32", "published", "its published ONNX", 1),
        ("int8", "transformers", "transformers", 2),
    ):
        pair = {"seqlab": results[ours], peer: results[theirs]}
        yield from throughput(f"An exported MiniLM, {ours}", "texts/s", pair, {peer: goal}, {})


def server(bench: Bench) -> Iterator[Comparison]:
    """`seqlab serve` with a BiLSTM's run and with its export: 32 clients beside one. Every answer is checked."""
    texts = _sentences()
    for kind, folder in zip(("a run", "an export"), _bilstm(bench), strict=True):
        expected = [found["probabilities"] for found in framework.load(folder).predict(texts)]
        command = [sys.executable, "-m", "framework", "serve", folder, "--port", "0", "--device", bench.device]
        with subprocess.Popen(command, env=bench.environment, stderr=subprocess.PIPE, encoding="utf-8") as process:
            try:
                if not (process.stderr and (address := re.search(r":(\d+)$", process.stderr.readline().strip()))):
                    raise BenchmarkError("The server did not start.")
                loads = [(1, _REQUESTS // 20), *[(1, _REQUESTS // 10), (_CLIENTS, _REQUESTS)] * bench.rounds]
                rates = [asyncio.run(_load(int(address[1]), texts, expected, *load)) for load in loads][1:]
            finally:
                process.kill()
        notes = f"{_REQUESTS:,} right answers in each round"
        yield Comparison(
            f"Serving {kind}, 32 clients", "requests/s", rates[1::2], "one client", rates[::2], 3, notes=notes
        )


async def _load(port: int, texts: list[str], expected: list[Any], clients: int, requests: int) -> float:
    """Requests a second. The clients share the server's cores, so they speak HTTP as barely as they can."""
    numbers, answers = iter(range(requests)), {}

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number in numbers:
            body = json.dumps({"inputs": [texts[number % len(texts)]]}).encode()
            writer.write(_POST % (port, len(body), body))
            head = await reader.readuntil(b"\r\n\r\n")
            answers[number] = await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        writer.close()

    start = time.perf_counter()
    await asyncio.gather(*(client() for _ in range(clients)))
    seconds = time.perf_counter() - start
    for number in range(requests):
        found = json.loads(answers[number]).get("predictions", [{}])[0].get("probabilities", {})
        if any(abs(found.get(label, -1) - p) > 1e-5 for label, p in expected[number % len(texts)].items()):
            raise BenchmarkError(f"Request {number} got a wrong answer: {answers[number]!r}")
    return requests / seconds
