"""What all tests share: a private cache, an empty working folder, and the command line."""

import io
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

os.environ["OMP_NUM_THREADS"] = "1"  # The models are tiny, and the tests run side by side.
os.environ["TOKENIZERS_PARALLELISM"] = "false"

settings.register_profile(
    "seeded", derandomize=True, max_examples=50, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

REAL_DATA = os.environ.get("SEQLAB_DATA")


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with mock.patch.dict(os.environ, SEQLAB_CACHE=str(tmp_path_factory.mktemp("cache"))):
        os.environ.pop("SEQLAB_DATA", None)
        yield


@pytest.fixture(autouse=True)
def _empty_working_folder(tmp_path):
    with chdir(tmp_path):
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of the named sets."""
    if not (REAL_DATA and Path(REAL_DATA).is_dir()):
        pytest.skip("needs the named data sets: set SEQLAB_DATA to their folder")
    return Path(REAL_DATA)


@pytest.fixture(scope="session")
def seqlab():
    """Run the command in this process, which saves importing torch again. It must end with `status`, if given."""
    from framework.cli import main

    def run(*arguments, stdin=b"", status=0):
        out, err = io.StringIO(), io.StringIO()
        source = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin), encoding="utf-8")
        with redirect_stdout(out), redirect_stderr(err), mock.patch.object(sys, "stdin", source):
            try:
                code = main([str(argument) for argument in arguments])
            except SystemExit as stop:
                code = stop.code or 0
        assert status in (None, code), f"exit status {code}: {err.getvalue()}"
        return Result(code, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="session")
def seqlab_process():
    """Run the command as a process of its own, for what cannot be seen from inside one."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "framework", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)
        assert status in (None, done.returncode), f"exit status {done.returncode}: {done.stderr}"
        return Result(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A run of a few steps, made once for each set of overrides. Tests must leave its folder as it is."""
    import framework

    @cache
    def run(overrides, steps=3):
        folder = tmp_path_factory.mktemp("run")
        quick = [f"trainer.max_steps={steps}", "trainer.logger=false", "trainer.accelerator=cpu", f"run_dir={folder}"]
        return framework.train([*quick, *overrides.split()])

    return run
