"""What all tests share: a private cache, an empty working folder, and the command line."""

import io
import os
import re
import shlex
import shutil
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

pytest_plugins = ["tests.archives", "tests.browser", "tests.checkpoints", "tests.tiers"]

ROOT = Path(__file__).parents[1]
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


@pytest.fixture
def private_registry():
    """What a test registers, and the plug-ins that it loads, are forgotten afterwards."""
    from hydra.core.config_store import ConfigStore

    import framework.config.catalog  # noqa: F401  (registers every built-in component)
    from framework.core import registry

    kinds, known = list(registry.KINDS), {kind: dict(names) for kind, names in registry._components.items()}
    modules = set(sys.modules)
    yield
    registry.KINDS[:] = kinds
    for kind, names in registry._components.items():
        for name, component in list(names.items()):
            if not registry.is_built_in(component):
                del names[name]
                for group in {kind, "mixer"}:  # A cell is offered as a mixer too.
                    ConfigStore.instance().repo.get(group, {}).pop(f"{name}.yaml", None)
        names.update(known.get(kind, {}))
    for name in set(sys.modules) - modules:
        if name.startswith(("seqlab_plugin_", "mylab")):
            del sys.modules[name]


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than a tiny sweep."""
    monkeypatch.setattr("framework.reports.report.write_report", lambda comparison, path: None)


@pytest.fixture
def follow(seqlab):
    """Run the `sh` and `python` blocks of a page of the manual, in order, and return what each command printed.

    `quick` is added to every `seqlab train`. `swap` replaces words of the page, such as a data set that is not at
    hand. Commands that match `skip`, which must be other programs or need other hardware, are left out.
    """

    def run(page, quick=(), swap=None, skip=r"pip |make |tensorboard "):
        text, printed, names = (ROOT / page).read_text(encoding="utf-8"), {}, {}
        if not Path("examples").exists():
            shutil.copytree(ROOT / "examples", "examples")
        for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            for old, new in (swap or {}).items():
                block = block.replace(old, new)
            if language == "python":
                exec(compile(block, page, "exec"), names)
                continue
            for line in block.replace("\\\n", "").splitlines():
                words = shlex.split(line, comments=True)
                if not words or re.match(skip, line):
                    continue
                if words[0] == "python":
                    subprocess.run([sys.executable, *words[1:]], check=True)
                    continue
                assert words[0] == "seqlab", line
                typed = {word.partition("=")[0] for word in quick} if words[1] == "train" else None
                kept = [word for word in words[1:] if word.partition("=")[0] not in (typed or ())]
                printed[shlex.join(words)] = seqlab(*kept, *(quick if typed else ())).out
        assert printed or names, f"{page} has no example"
        return printed

    return run


@pytest.fixture(scope="session")
def run_of(tmp_path_factory):
    """A run of a few steps for each recipe in `training/recipes.py`, with its data in the folder above it."""
    import framework
    from tests.training.recipes import recipe

    @cache
    def run(kind):
        with chdir(tmp_path_factory.mktemp(kind)):
            return framework.train(recipe(kind, "trainer.max_steps=6", "run_dir=run"))

    return run


@pytest.fixture(scope="session")
def named_reader():
    """The reader of a named set, as its file in `conf/data` configures it."""
    from framework.config.composition import plan
    from framework.tasks import build_task

    def build(name, data_dir):
        model = (
            "seq2seq" if name == "multi30k" or name.startswith("tatoeba") else "bert" if name == "wikitext" else "lstm"
        )
        return build_task(plan([f"data={name}", f"model={model}", f"data_dir={data_dir}"]).config).reader

    return build
