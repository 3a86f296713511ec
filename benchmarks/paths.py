"""What each fast path saves: the same work in one process, with that path and without it."""

import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import accumulate, islice
from statistics import median

import torch
from torch.profiler import ProfilerActivity, profile

import benchmarks.workers.layers  # noqa: F401  (Registers the cell `own`.)
import framework
from benchmarks.bench import Bench
from benchmarks.report import Comparison
from benchmarks.subject import Subject
from benchmarks.switches import SWITCHES, Switch
from benchmarks.translation import trained_run
from framework.core.messages import silenced
from framework.training.cpu import tuned_cpu

Work = Callable[[int], object]  # Does the work of the round with that number.

_TRAINED = {
    **{
        f"model={model} data=shakespeare": ["whole sequences"]
        for model in ("lstm", "coupled_lstm", "simple_rnn", "gru", "gru cell.reset=before", "peephole_lstm")
    },
    "model=lstm cell=own compile=true data=shakespeare": ["merged products"],
    "model=min_gru data=shakespeare": ["parallel scan"],
    "model=mamba data=shakespeare": ["chunks"],
    "model=delta_net data=shakespeare": ["chunks"],
    "model=xlstm data=shakespeare": ["chunks", "sLSTM loop"],
    "model=llama data=shakespeare": ["fused attention", "RMSNorm", "rotary", "joined projections"],
    "model=llama mlp=experts data=shakespeare": ["chosen experts"],
    "model=vit data=fashion_mnist": ["fused attention", "last block"],
    "model=bert data=wikitext": ["last block", "dropout"],
    "model=transformer_encoder data=waimai": ["packed stack"],
    "experiment=speed_transformer": ["packed stack", "fused loss"],
    "experiment=multi30k_quick": ["rotary", "joined projections"],
    "experiment=speed_lstm": ["fused loss"],
}
_SEARCHED = ["shared source", "cache in place", "hopeless beams"]
_TURNS = 8  # For each of the benchmark's rounds. One turn is short, and the gains are small beside the drift.
_BATCHES, _SENTENCES = 16, 64


def training(overrides: str, device: str) -> tuple[Work, int]:
    """A training step on one of the first batches, and the bytes of the weights and the optimizer's state."""
    with silenced():
        learner, data = framework.build([*overrides.split(), "optimizer=adamw"])
    model, task = learner.model.to(device).train(), learner.job.task
    batches = [
        {key: part.to(device) for key, part in batch.items()} for batch in islice(data.train_dataloader(), _BATCHES)
    ]
    optimizer = learner.job.optimizer(list(model.parameters()))
    for group in optimizer.param_groups:
        group["lr"] = 0.0  # Every side gets the same weights.

    def step(number: int) -> None:
        loss = task.loss(model, batches[number % len(batches)])
        (loss.total / loss.terms).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    step(0)
    slots = [slot for state in optimizer.state.values() for slot in state.values()]
    return step, sum(tensor.nbytes for tensor in [*model.parameters(), *slots] if torch.is_tensor(tensor))


def searching(bench: Bench) -> tuple[Work, int]:
    """Translating one batch of validation sentences, and the bytes of the weights."""
    model, subject = framework.load(trained_run(bench), device=bench.device), Subject(["experiment=speed_transformer"])
    lines = [example.texts[0] for example in subject.task.reader.read_split("val")]
    batches = [lines[start : start + _SENTENCES] for start in range(0, len(lines) - _SENTENCES, _SENTENCES)]

    def search(number: int) -> None:
        model.predict(batches[number % len(batches)], batch_size=_SENTENCES, beam=5, max_tokens=25)

    return search, sum(tensor.nbytes for tensor in subject.model.parameters())


def timed(bench: Bench, work: Work, switch: Switch) -> tuple[list[float], list[float]]:
    """Each turn's milliseconds with a path and without it, in alternating order. The first turn only warms up."""
    clock = time.process_time if bench.clock == "cpu" else time.perf_counter
    times: dict[bool, list[float]] = {True: [], False: []}
    for turn in range(1 + _TURNS * bench.rounds):
        for on in (True, False) if turn % 2 else (False, True):
            with nullcontext() if on else switch():
                start = clock()
                work(turn)
                if bench.device != "cpu":
                    torch.accelerator.synchronize()
                times[on].append(1000 * (clock() - start))
    return times[True][1:], times[False][1:]


def peak_bytes(work: Callable[[], object], device: str) -> int:
    """The most that the work holds at once: in torch's tensors, and in numpy's, of which dropout makes its masks."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        work()
        return torch.cuda.max_memory_allocated() - before
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as watching:
        tracemalloc.start()
        work()
        in_numpy = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    events = sorted(watching.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return in_numpy + max(accumulate((event.nbytes() for event in events if event.name() == "[memory]"), initial=0))


def gains(bench: Bench, title: str, work: Work, held: int, paths: Sequence[str]) -> Iterator[Comparison]:
    """The share of the time and of the memory that each path saves. `held` bytes are in use before the work."""
    for path in paths:
        on, off = timed(bench, work, SWITCHES[path])
        with_it = held + peak_bytes(partial(work, 0), bench.device)
        with SWITCHES[path]():
            without = held + peak_bytes(partial(work, 0), bench.device)
        saved = 1 - median(ours / theirs for ours, theirs in zip(on, off, strict=True))
        notes = f"saves {saved:.0%} of the time, and {1 - with_it / without:.0%} of {without / 2**20:,.0f} MiB"
        yield Comparison(title, "ms", on, f"without: {path}", off, notes=notes)


def paths(bench: Bench) -> Iterator[Comparison]:
    """Each fast path of training, switched off alone on a model that it serves."""
    with tuned_cpu(bench.threads):
        for overrides, names in _TRAINED.items():
            yield from gains(bench, overrides, *training(overrides, bench.device), names)


def search_paths(bench: Bench) -> Iterator[Comparison]:
    """Each fast path of search, switched off alone."""
    with tuned_cpu(bench.threads):
        yield from gains(bench, "Beam 5", *searching(bench), _SEARCHED)
