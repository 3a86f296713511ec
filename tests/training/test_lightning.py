"""The two modules under a user's own Trainer, and Lightning's callbacks and loggers under seqlab's."""

import csv
import json
import multiprocessing
import pickle
from pathlib import Path

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint, WeightAveraging
from lightning.pytorch.loggers import CSVLogger
from safetensors.torch import load_file
from torch.utils.data import DataLoader

import framework
from framework.store.weights import snapshot
from tests.training.recipes import QUICK, TASKS, assert_same_outcome, checkpoint, recipe, stop_at, uncalibrated

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


def build(task, *more):
    return framework.build([item for item in recipe(task, *more) if item not in QUICK])


def trainer(**arguments):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "accelerator": "cpu"}
    return lightning.Trainer(**quiet | {"enable_model_summary": False} | arguments)


class Diary(lightning.Callback):
    """Writes down what it sees, and keeps that as its state."""

    def __init__(self):
        self.seen = []

    def on_train_epoch_start(self, trainer, module):
        self.seen.append(["epoch", trainer.current_epoch])

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        self.seen.append(["batch", trainer.global_step, index, trainer.callback_metrics["train/loss"].item()])

    def on_validation_epoch_end(self, trainer, module):
        self.seen.append(["validation", trainer.global_step, trainer.callback_metrics["val/loss"].item()])

    def on_train_epoch_end(self, trainer, module):
        self.seen.append(["end", trainer.current_epoch])

    def state_dict(self):
        return {"seen": self.seen}

    def load_state_dict(self, state):
        self.seen = state["seen"]


@pytest.mark.parametrize("task", TASKS)
def test_every_task_trains_under_a_users_trainer_and_is_saved(task):
    module, data = build(task)
    before, own = snapshot(module.model), trainer(max_epochs=2, callbacks=[EarlyStopping("val/loss")])
    own.fit(module, data)
    (scores,) = own.test(module, data, verbose=False)
    module.save("mine")
    assert own.global_step == 2 * len(data.train_dataloader())
    assert any(not torch.equal(weight, before[name]) for name, weight in snapshot(module.model).items())
    saved = framework.load("mine", device="cpu").evaluate()
    assert {name: saved[name] for name in scores} == pytest.approx(scores, rel=1e-4)


def test_a_users_trainer_makes_the_steps_that_seqlab_makes():
    still = ["embedding.dropout=0", "head.dropout=0"]
    module, data = build("classify", *still)
    trainer(max_epochs=2).fit(module, data)
    run = framework.train(recipe("classify", *still, "trainer.max_epochs=2"))
    torch.testing.assert_close(snapshot(module.model), checkpoint(run.dir)["weights"])


def test_without_a_limit_the_rate_reaches_its_peak():
    module, data = build("classify", "planned_steps=20", "optimizer.lr=0.01")
    own = trainer(callbacks=[EarlyStopping("val/loss", stopping_threshold=1e9)])
    own.fit(module, data)
    assert own.optimizers[0].param_groups[0]["lr"] == pytest.approx(0.01)


def test_lightnings_own_checkpoint_and_weight_averaging_work_on_the_module():
    module, data = build("classify")
    keeper = ModelCheckpoint("kept", monitor="val/accuracy", mode="max")
    trainer(max_epochs=1, callbacks=[keeper, WeightAveraging()], enable_checkpointing=True).fit(module, data)
    later = trainer(max_epochs=2)
    later.fit(*build("classify"), ckpt_path=keeper.best_model_path, weights_only=True)
    assert later.global_step == 14


def test_the_modules_can_be_sent_to_another_process():
    module, data = pickle.loads(pickle.dumps(original := build("tag")))
    ours, theirs = (next(iter(each.train_dataloader())) for each in (data, original[1]))
    torch.testing.assert_close(module.eval()(ours), original[0].eval()(theirs))


def test_a_users_dataset_is_batched_by_the_datas_collate():
    module, data = build("classify")
    with open("labels.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    pairs = [(row["text"], row["label"]) for row in rows]
    torch.testing.assert_close(data.collate(rows[:5]), data.collate(pairs[:5]))
    own = trainer(max_epochs=1)
    own.fit(module, *(DataLoader(pairs, 25, collate_fn=data.collate, num_workers=n) for n in (1, 0)))
    module.save("mine")
    assert own.callback_metrics["val/loss"] == pytest.approx(framework.load("mine").evaluate("labels.csv")["test/loss"])


def test_save_leaves_a_folder_of_other_things_alone():
    module, _ = build("classify")
    with pytest.raises(framework.ConfigError, match="something other"):
        module.save(".")
    assert not Path("manifest.json").exists()


def test_build_says_which_keys_it_leaves_to_the_trainer(capsys):
    build("classify", "trainer.max_epochs=3", "trainer.num_workers=0")
    assert "Note: trainer.max_epochs: no effect" in capsys.readouterr().err


def test_a_callback_sees_every_validation_and_can_stop_the_run():
    diary, stop = Diary(), EarlyStopping("val/loss", patience=1, min_delta=10)
    run = framework.train(recipe("classify", "trainer.max_epochs=9"), callbacks=[diary, stop])
    seen = [entry[1:] for entry in diary.seen if entry[0] == "validation"]
    assert seen == [[point["step"], pytest.approx(point["val/loss"])] for point in run.history]
    assert run.metrics["steps"] == 14 and run.status == "done"


def test_a_stop_between_validations_is_followed_by_one():
    class Hasty(lightning.Callback):
        def on_train_batch_end(self, trainer, module, outputs, batch, index):
            trainer.should_stop = index == 2

    overrides = recipe("classify", "trainer.max_epochs=9", "trainer.accumulate_grad_batches=2")
    assert [point["step"] for point in framework.train(overrides, callbacks=Hasty()).history] == [2]


@pytest.mark.parametrize("step", [3, 7, 10])
def test_callbacks_resume_exactly(seqlab, step, private_registry):
    framework.register("callback", "diary")(Diary)
    stock = "{name:ema,decay:0.8},{name:early_stopping,monitor:loss,patience:2,min_delta:10}"
    overrides = recipe("classify", "trainer.max_epochs=5", f"callbacks=[diary,{stock}]")
    framework.train([*overrides, "run_dir=whole"])
    stop_at(step, [*overrides, "run_dir=run"])
    seqlab("resume", "run")
    assert_same_outcome("run", "whole")
    ours, theirs = (checkpoint(name)["lightning"]["callbacks"]["Diary"]["seen"] for name in ("run", "whole"))
    assert ours == theirs and ours[-1] == ["end", 2]


def test_a_programs_own_callback_resumes_with_its_state():
    overrides, whole, resumed = recipe("classify", "trainer.max_epochs=2"), Diary(), Diary()
    framework.train([*overrides, "run_dir=whole"], callbacks=[whole])
    stop_at(9, [*overrides, "run_dir=run"], callbacks=[Diary()])
    assert framework.resume("run", callbacks=[resumed]).status == "done"
    assert resumed.seen == whole.seen


def test_ema_saves_the_moving_average():
    class Average(lightning.Callback):
        def on_train_batch_end(self, trainer, module, *_):
            now, kept = snapshot(module.model), min(0.4, trainer.global_step / (trainer.global_step + 9))
            self.mean = {k: kept * getattr(self, "mean", now)[k] + (1 - kept) * v for k, v in now.items()}

    by_hand = Average()
    run = framework.train(
        recipe("classify", "trainer.max_steps=7", "callbacks=[{name:ema,decay:0.4}]", *uncalibrated("classify")),
        callbacks=by_hand,
    )
    saved = load_file(run.model_dir / "model.safetensors")
    torch.testing.assert_close(saved, by_hand.mean)
    assert not torch.equal(saved["head.output.bias"], checkpoint(run.dir)["weights"]["head.output.bias"])
    assert run.metrics["val/loss"] == pytest.approx(run.history[-1]["val/loss"])


def test_a_state_that_could_not_be_read_back_is_left_out(seqlab, capsys):
    class Odd(lightning.Callback):
        def state_dict(self):
            return {"place": Path("here")}

    run = framework.train(recipe("classify", "trainer.max_steps=2"), callbacks=[Odd(), Diary()])
    assert "Odd holds more than tensors" in capsys.readouterr().err
    assert "now lacks: Diary" in seqlab("resume", run.dir, "trainer.max_steps=3").err


def test_csv_loggers_get_the_curves_and_what_callbacks_log():
    names = ["logger=[csv]", "callbacks=[learning_rate_monitor,model_checkpoint]", "trainer.log_every_n_steps=2"]
    run = framework.train(recipe("classify", "trainer.max_epochs=2", *names), logger=CSVLogger("own"))
    for path in (run.dir / "csv/version_0/metrics.csv", Path("own/lightning_logs/version_0/metrics.csv")):
        rows = list(csv.DictReader(path.read_text().splitlines()))
        curve = [(int(row["step"]), float(row["val/loss"])) for row in rows if row["val/loss"]]
        assert curve == [(point["step"], point["val/loss"]) for point in run.history]
        assert {"train/loss", "lr-AdamW/pg1", "test/accuracy"} <= rows[0].keys()
    assert len(list(run.dir.glob("lightning/*.ckpt"))) == 2 and not list(run.dir.glob("events.*"))


def test_weights_and_biases_gets_each_run_offline(monkeypatch):
    wandb = pytest.importorskip("wandb")
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(Path("wandb_home").absolute()))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_MODE", "offline")
    runs = [
        framework.train(recipe("classify", "trainer.max_steps=1", "logger=[{name:wandb,offline:true}]")) for _ in "ab"
    ]
    wandb.teardown()
    assert runs[0].record["loggers"] != runs[1].record["loggers"]
    for run in runs:
        (written,) = run.dir.glob(f"wandb/offline-run-*/run-{run.record['loggers']['wandb']}.wandb")
        assert b"val/accuracy" in written.read_bytes() and b"encoder.width" in written.read_bytes()


def test_mlflow_gets_a_resumed_run_in_one_piece(seqlab, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path('mlflow.db').absolute()}")
    mlflow = pytest.importorskip("mlflow")
    run = framework.train(recipe("classify", "trainer.max_epochs=1", "logger=[mlflow]"))
    seqlab("resume", run.dir, "trainer.max_epochs=2")
    client, identity = mlflow.MlflowClient(), run.record["loggers"]["mlflow"]
    curve = [(point.step, point.value) for point in client.get_metric_history(identity, "val/loss")]
    assert curve == [(point["step"], point["val/loss"]) for point in run.history]
    assert client.get_run(identity).data.params["encoder.width"] == "8"


def test_loader_workers_start_once_change_no_batch_and_end_with_the_run():
    others, seen = set(multiprocessing.active_children()), set()

    class Census(lightning.Callback):
        def on_train_batch_start(self, *_):
            seen.update(set(multiprocessing.active_children()) - others)

    overrides = recipe("images", "trainer.max_steps=16")
    framework.train([*overrides, "run_dir=alone"])
    stop_at(3, [*overrides, "trainer.num_workers=2", "run_dir=helped"], callbacks=[Census()])
    assert len(seen) == 2 and set(multiprocessing.active_children()) <= others
    framework.resume("helped", callbacks=[Census()])  # Into the third epoch.
    assert len(seen) == 4 and set(multiprocessing.active_children()) <= others
    assert_same_outcome("alone", "helped")


@pytest.mark.parametrize("rate", ["1e12", "1e30"])
def test_a_run_whose_loss_explodes_says_so(seqlab, rate):
    overrides = recipe("classify", "optimizer=sgd", f"optimizer.lr={rate}", "trainer.max_epochs=2", "run_dir=run")
    assert "training has diverged" in seqlab("train", *overrides, status=1).err
    assert json.loads(Path("run/run.json").read_text())["status"] == "failed"


def test_an_explosion_after_the_best_model_is_a_warning():
    class Wrecker(lightning.Callback):
        def on_train_epoch_start(self, trainer, module):
            module.model.head.output.bias.data[0] += 1e9 * trainer.current_epoch

    run = framework.train(recipe("classify", "trainer.max_epochs=2", "monitor=loss"), callbacks=[Wrecker()])
    assert run.status == "done" and "that of step 7" in run.record["warnings"][-1]


def test_lightnings_private_names_are_where_they_were():
    from lightning.pytorch.loops import _TrainingEpochLoop

    own = trainer()
    loop = own.fit_loop.epoch_loop
    assert type(loop) is _TrainingEpochLoop and loop._batches_that_stepped == 0
    assert all(hasattr(loop, name) for name in ("_should_check_val_fx", "_broadcast_sigterm_tensor", "reset"))
    assert hasattr(own.fit_loop, "_restart_stage") and hasattr(own._signal_connector, "register_signal_handlers")
    assert torch.optim.AdamW([torch.nn.Parameter(torch.ones(1))], fused=True)._step_supports_amp_scaling
