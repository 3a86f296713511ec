"""What `seqlab resume` may change, what it notices and what it refuses."""

import errno
import os
import shutil
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pytest
import torch
import yaml

import framework
from framework.io.storage import cache_folder
from framework.store.run_folder import Run
from tests.training.recipes import assert_same_outcome, checkpoint, recipe, stop_at


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("original")):
        return framework.train(recipe("classify", "trainer.max_epochs=1", "run_dir=run")).dir.parent


@pytest.fixture
def run(original):
    """A finished run of one epoch, which has seven steps, with its data beside it."""
    shutil.copytree(original, ".", dirs_exist_ok=True)
    copy = Run(Path("run").absolute())
    edit_config(copy, data=copy.config["data"] | {"train": os.path.abspath("labels.csv")})
    return copy


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock"}


def edit_config(run, **changes):
    (run.dir / "config.yaml").write_text(yaml.safe_dump(run.config | changes), encoding="utf-8")


def test_a_finished_run_is_left_alone(seqlab, run):
    before = contents("run")
    assert "This run is done" in seqlab("resume", "run").err
    assert "seqlab resume" in seqlab("train", *recipe("classify", "run_dir=run"), status=2).err
    assert "init=run" in seqlab("resume", "run", "optimizer.lr=1", status=2).err
    assert "trainer.max_epochs" in seqlab("resume", "run", "trainer.max_epochs=many", status=2).err
    with run.locked():
        assert "another process" in seqlab("resume", "run", "trainer.max_epochs=2", status=2).err
    assert contents("run") == before


def test_a_folder_of_the_users_own_is_not_overwritten(seqlab):
    Path("mine").mkdir()
    Path("mine/config.yaml").write_text("precious", encoding="utf-8")
    assert "config.yaml" in seqlab("train", *recipe("classify", "run_dir=mine"), status=2).err
    assert "not the folder of a run" in seqlab("resume", "mine", status=2).err
    assert contents("mine") == {Path("mine/config.yaml"): b"precious"}


def test_an_extended_run_learns_on_with_a_new_schedule(seqlab, run):
    before, history = checkpoint("run")["weights"], run.history
    prepared = set(cache_folder().glob("prepared/*"))
    assert "planned again from step 7" in seqlab("resume", "run", "trainer.max_steps=16").err
    assert set(cache_folder().glob("prepared/*")) == prepared
    assert run.metrics["steps"] == 16 and run.history[:1] == history and len(run.history) == 3
    assert all(not torch.equal(weight, checkpoint("run")["weights"][name]) for name, weight in before.items())
    assert "only scored" in seqlab("resume", "run", "trainer.max_epochs=1").err
    assert run.metrics["steps"] == 16


def test_a_new_limit_replaces_one_of_another_unit(seqlab):
    run = framework.train(recipe("classify", "trainer.max_time=00:00:00:00", "run_dir=run"))
    seqlab("resume", "run", "trainer.max_epochs=2")
    assert run.metrics["steps"] == 14


def test_more_patience_extends_a_run_that_stopped_early(seqlab):
    still = ["optimizer=sgd", "optimizer.lr=1e-30", "trainer.max_epochs=9"]
    run = framework.train(recipe("classify", *still, "patience=1", "run_dir=run"))
    assert len(run.history) == 2
    seqlab("resume", "run", "patience=3")
    assert len(run.history) == 4


def test_a_finished_run_without_a_checkpoint_is_not_started_over(seqlab, run):
    shutil.rmtree("run/checkpoints")
    before = contents("run")
    assert "init=run" in seqlab("resume", "run", "trainer.max_epochs=2", status=2).err
    assert contents("run") == before


def test_changed_data_is_refused_until_it_is_restored(seqlab, run):
    data, before = Path("labels.csv"), contents("run")
    original = data.read_bytes()
    data.write_bytes(original.replace(b"cat", b"dog", 1))
    assert "labels.csv has changed" in seqlab("resume", "run", "trainer.max_epochs=2", status=2).err
    assert contents("run") == before
    data.write_bytes(original)
    seqlab("resume", "run", "trainer.max_epochs=2")


def test_a_run_and_its_data_can_move_to_a_machine_with_no_cache(seqlab, monkeypatch):
    overrides = recipe("classify", "trainer.max_epochs=2")
    Path("old/set").mkdir(parents=True)
    shutil.move("labels.csv", "old/set")
    overrides = [item.replace("=labels.csv", "=old/set/labels.csv") for item in overrides] + ["data_dir=old"]
    framework.train([*overrides, "run_dir=whole"])
    stop_at(3, [*overrides, "run_dir=run"])
    shutil.move("run", "别的 place")
    shutil.move("old", "new")
    monkeypatch.setenv("SEQLAB_CACHE", os.path.abspath("empty"))
    assert "there is no" in seqlab("resume", "别的 place", status=2).err
    seqlab("resume", "别的 place", "data_dir=new")
    assert_same_outcome("别的 place", "whole")
    assert not Path("run").exists()


def test_the_checkpoints_vocabulary_wins_over_one_that_is_learned_again(seqlab, monkeypatch):
    from framework.tasks.classify.task import Classify

    overrides = recipe("classify", "trainer.max_epochs=2")
    framework.train([*overrides, "run_dir=whole"])
    stop_at(3, [*overrides, "run_dir=run"])
    monkeypatch.setenv("SEQLAB_CACHE", os.path.abspath("empty"))
    training_data = Classify.training_data
    monkeypatch.setattr(Classify, "training_data", lambda self, name, rows: training_data(self, name, list(rows)[:9]))
    seqlab("resume", "run")
    assert_same_outcome("run", "whole")


def test_carried_state_may_be_of_any_class(seqlab, monkeypatch):
    from collections import namedtuple

    from framework.tasks.language_model.task import LanguageModelling

    Wrapped, loss = namedtuple("Wrapped", "inner"), LanguageModelling.loss

    def wrapping(self, model, batch, state=None):
        found = loss(self, model, batch, state and state.inner)
        return found._replace(state=Wrapped(found.state))

    overrides = recipe("language_model", "trainer.max_steps=5")
    framework.train([*overrides, "run_dir=whole"])
    monkeypatch.setattr(LanguageModelling, "loss", wrapping)
    stop_at(2, [*overrides, "run_dir=run"])
    seqlab("resume", "run")
    assert_same_outcome("run", "whole")


def test_an_unwritable_folder_is_an_error_and_leaves_the_checkpoint_whole(seqlab, run):
    before, write_bytes = run.checkpoint.read_bytes(), Path.write_bytes

    def refusing(path, data):
        if path.parent.name == "checkpoints":
            raise PermissionError(errno.EACCES, "Permission denied")
        return write_bytes(path, data)

    with mock.patch.object(Path, "write_bytes", refusing):
        said = seqlab("resume", "run", "trainer.max_epochs=2", status=1).err
    assert "last.ckpt: Permission denied" in said and run.status == "failed"
    assert run.checkpoint.read_bytes() == before
    seqlab("resume", "run")
    assert run.metrics["steps"] == 14


def test_a_run_dir_that_cannot_be_made_is_an_error(seqlab):
    assert "Cannot write" in seqlab("train", *recipe("classify", "run_dir=labels.csv/run"), status=1).err


class Marker:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("damage", ["code", "half", "keys"])
def test_a_bad_checkpoint_is_refused_and_nothing_in_it_runs(seqlab, run, damage):
    if damage == "half":
        run.checkpoint.write_bytes(run.checkpoint.read_bytes()[:3000])
    else:
        torch.save(checkpoint("run") | {"progress": Marker() if damage == "code" else {"x": 1}}, run.checkpoint)
    assert "damaged" in seqlab("resume", "run", "trainer.max_epochs=2", status=2).err
    assert not Path("ran").exists() and run.status == "done"


def test_a_stored_config_names_no_code_and_reads_no_variable(seqlab, run, monkeypatch):
    Path("run/theirs.py").write_text("import os; os.mkdir('ran')", encoding="utf-8")
    monkeypatch.setenv("PRIVATE", "not-for-others")
    edit_config(run, plugins=[str(run.dir / "theirs.py")], init="${oc.env:PRIVATE}")
    edit_config(run, data=run.config["data"] | {"label_map": {"unused": "${oc.env:PRIVATE}"}})
    said = seqlab("resume", "run", "trainer.max_epochs=2")
    assert "theirs.py" not in said.err  # Nor is the user advised to load it.
    assert not any(b"not-for-others" in text for text in contents("run").values())

    good = run.config["trainer"]
    target = {"_target_": "os.mkdir", "path": "ran"}
    for name in ("callbacks", "plugins", "logger", "strategy", "profiler", "accelerator", "default_root_dir"):
        for value in (target, "${oc.env:PRIVATE}"):
            edit_config(run, trainer=good | {name: value})
            said = seqlab("resume", "run", "trainer.max_epochs=3", status=2).err
            assert f"trainer.{name}" in said and "not-for-others" not in said
    with (run.dir / "config.yaml").open("a", encoding="utf-8") as file:
        file.write("seed: !!python/object/apply:os.mkdir [ran]\n")
    seqlab("resume", "run", "trainer.max_epochs=3", status=2)
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", ["train.log", ".run.json.partial", "checkpoints/.last.ckpt.partial"])
def test_a_link_in_a_run_is_not_written_through(seqlab, run, name):
    (run.dir / name).unlink(missing_ok=True)
    (run.dir / name).symlink_to(Path("elsewhere").absolute())
    assert "is a link" in seqlab("resume", "run", "trainer.max_epochs=2", status=2).err
    assert not Path("elsewhere").exists()
    assert Run(run.dir).status == "done"
