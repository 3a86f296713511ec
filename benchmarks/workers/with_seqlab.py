"""seqlab, through `framework.train` and `framework.load`."""

import os
import shutil
from pathlib import Path
from typing import Any

import framework
from benchmarks.workers.meter import Meter

# As for the peers, nothing is validated or saved while the clock runs.
_UNINTERRUPTED = ["trainer.max_epochs=50", "trainer.check_val_every_n_epoch=50", "trainer.enable_checkpointing=false"]


def work(_: Any, batch: dict[str, Any], *__: Any) -> Any:
    """Real target tokens, or else real tokens, or else images."""
    if "following" in batch:
        return len(batch["following"])
    return batch["tokens"].count_nonzero() if "tokens" in batch else len(batch["image"])


def train(meter: Meter) -> None:
    from framework.training.module import Learner

    meter.watch(Learner, "training_step", work)
    framework.train([*meter.job["overrides"], *_UNINTERRUPTED, f"trainer.accelerator={meter.device.type}"])


def translate(meter: Meter) -> None:
    job = meter.job
    model = framework.load(job["run"], device=job["device"])
    meter.search(
        lambda lines, beam: [p["prediction"] for p in model.predict(lines, batch_size=job["batch"], beam=beam)]
    )


def prepare(meter: Meter) -> None:
    """Each round has an empty cache of prepared data. An archive is unpacked only once, before the first."""
    from framework.config.composition import plan
    from framework.tasks import build_task, preparation

    os.environ["SEQLAB_CACHE"] = str(Path("cache").absolute())
    configs = [plan(overrides, None).config for overrides in meter.job["trials"]]
    build_task(configs[0]).reader.identity()
    seconds: dict[str, float] = {}
    while True:
        meter.answer(seconds)
        shutil.rmtree("cache/prepared", ignore_errors=True)
        for trial, config in enumerate(configs):
            start = meter.now()
            preparation.prepare(build_task(config))
            seconds[str(trial)] = meter.now() - start


if __name__ == "__main__":
    meter = Meter()
    {"train": train, "translate": translate, "prepare": prepare}[meter.job["do"]](meter)
