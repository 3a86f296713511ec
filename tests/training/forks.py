"""Real processes that cost no imports: each is forked from a server that has loaded everything once.

A `Fault` makes something happen to such a process at an exact step, so that no test depends on timing.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

PATIENCE_SECONDS = 300  # Only a process that hangs takes so long.


class Fault(NamedTuple):
    """During optimizer step `step`, or the first call of `during` from then on, `what` happens to one process.

    `what` is signals to send, a limit in bytes on the size of files, "nan" for its loss, or an exception.
    """

    step: int
    what: object
    during: str = "training_step"  # Or "_validate", or "replace", when a checkpoint is about to take its place.
    rank: int = 0
    target: int | None = None  # Who gets the signals, if not the process itself.


def _arm(fault):
    from framework.training.control import ControlCallback
    from framework.training.module import Learner
    from framework.training.processes import process_rank

    if fault is None or fault.rank != process_rank():
        return
    now = {"step": 0, "struck": False}

    def strike(place):
        if place != fault.during or now["step"] < fault.step or now["struck"]:
            return False
        now["struck"] = True
        if isinstance(fault.what, list):
            for number in fault.what:
                os.kill(fault.target or os.getpid(), number)
        elif isinstance(fault.what, int):
            import resource

            resource.setrlimit(resource.RLIMIT_FSIZE, (fault.what, fault.what))
        elif isinstance(fault.what, Exception):
            raise fault.what
        return True

    training_step, validate, replace = Learner.training_step, ControlCallback._validate, os.replace

    def faulty_step(self, batch, index):
        now["step"] = self.progress.step + 1
        if strike("training_step") and fault.what == "nan":
            loss = self.job.task.loss
            self.job.task.loss = lambda *given: (true := loss(*given))._replace(total=true.total * float("nan"))
        return training_step(self, batch, index)

    def faulty_validate(self):
        strike("_validate")
        validate(self)

    def faulty_replace(source, destination):
        if Path(destination).name == "last.ckpt":
            strike("replace")
        replace(source, destination)

    Learner.training_step, ControlCallback._validate, os.replace = faulty_step, faulty_validate, faulty_replace


def _child(worker, arguments, environment, folder, fault, stdin, output):
    from framework.cli import main as command_main
    from framework.training.worker import main as worker_main

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.dup2(stdin.fileno(), 0)
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    _arm(fault)
    sys.exit(worker_main(*arguments) if worker else command_main(arguments))


class Fork:
    """The `seqlab` command, or a worker, in a process of its own. It has the methods of a `Popen`."""

    def __init__(self, arguments, fault=None, environment=None, worker=False):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.training.preloaded"])
        self._output = tempfile.NamedTemporaryFile()  # noqa: SIM115 - it lives as long as this object.
        theirs, self.stdin = context.Pipe(duplex=False)
        setting = (dict(os.environ | (environment or {})), os.getcwd(), fault, theirs, self._output.name)
        self._process = context.Process(target=_child, args=(worker, [*map(str, arguments)], *setting))
        with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):  # For the server, the first time.
            self._process.start()
        self.terminate, self.kill = self._process.terminate, self._process.kill

    @property
    def output(self):
        return Path(self._output.name).read_text(encoding="utf-8")

    def poll(self):
        return self._process.exitcode

    def communicate(self):
        self._process.join(PATIENCE_SECONDS)
        if self.poll() is None:
            self.kill()
            raise AssertionError(f"The process hangs: {self.output}")

    def ends_with(self, status):
        """Wait for this exit status, and return all that was printed."""
        self.communicate()
        assert self.poll() == status, self.output
        return self.output
