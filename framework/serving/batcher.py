"""Gathering requests into batches. Those that come while the model works go together, so a lone one never waits."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from framework.data import Example
from framework.inference.model import Model
from framework.tasks.reporting import Prediction

Answers = list[list[Prediction]]  # The lines of each example.


class Busy(Exception):
    """The queue is full."""


@dataclass(eq=False)
class _Job:
    examples: list[Example]
    options: tuple[Any, bool]  # The search, and whether vectors are wanted. Only equal ones share a batch.
    first: int  # The place of its first example in the whole input, which seeds sampling.
    answer: asyncio.Future[Answers] = field(default_factory=asyncio.Future)


class Batcher:
    """Runs the model in a thread, one batch at a time."""

    def __init__(self, model: Model, batch_size: int, most_waiting: int) -> None:
        self.model, self.batch_size, self.most_waiting = model, batch_size, most_waiting
        self._waiting: deque[_Job] = deque()
        self._worker: asyncio.Task[None] | None = None

    @property
    def idle(self) -> bool:
        """Whether no request is waiting or being worked on."""
        return self._worker is None or self._worker.done()

    async def predict(self, examples: list[Example], search: Any, vectors: bool, first: int = 0) -> Answers:
        """What the model would give for these examples alone."""
        if len(self._waiting) >= self.most_waiting:
            raise Busy
        self._waiting.append(job := _Job(examples, (search, vectors), first))
        if self.idle:
            self._worker = asyncio.create_task(self._work())
        return await job.answer

    async def _work(self) -> None:
        while self._waiting:
            jobs = self._take()
            for job, result in zip(jobs, await asyncio.to_thread(self._run, jobs), strict=True):
                if not job.answer.done():  # It is cancelled if the server stops at once.
                    job.answer.set_exception(result) if isinstance(result, Exception) else job.answer.set_result(result)

    def _take(self) -> list[_Job]:
        """The oldest job, and those after it that fit in its batch."""
        jobs = [self._waiting.popleft()]
        room = self.batch_size - len(jobs[0].examples)
        for job in list(self._waiting):
            if job.options == jobs[0].options and len(job.examples) <= room:
                self._waiting.remove(job)
                jobs.append(job)
                room -= len(job.examples)
        return jobs

    def _run(self, jobs: list[_Job]) -> list[Answers | Exception]:
        search, vectors = jobs[0].options
        examples = [example for job in jobs for example in job.examples]
        numbers = [job.first + number for job in jobs for number in range(len(job.examples))]
        try:
            answers = iter(self.model.answer(examples, numbers, search, self.batch_size, vectors))
        except Exception as error:  # Each is tried alone, so that only the request at fault fails.
            return [error] if len(jobs) == 1 else [self._run([job])[0] for job in jobs]
        return [list(islice(answers, len(job.examples))) for job in jobs]
