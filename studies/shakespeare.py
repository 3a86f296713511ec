"""Which family learns most of Shakespeare with the same number of parameters and the same time?"""

from bisect import bisect_left
from pathlib import Path

import framework
from framework.store.weights import count_parameters
from studies.curves import Curves
from studies.sweeping import sweep

PARAMETERS = 250_000
SECONDS = 30
FAMILIES = ("lstm", "gru", "gpt2", "llama", "t5", "min_gru", "xlstm", "mamba", "delta_net")
DATA = ["data=shakespeare", "data.batch_size=16", "data.val_share=0.02", "data.test_share=0.1", "optimizer.lr=6e-3"]
TRAINING = [f"trainer.max_time=00:00:00:{SECONDS}", "trainer.max_epochs=1000", "trainer.check_val_every_n_epoch=1000"]
# Two trials run at a time, on a core each.
MACHINE = ["trainer.accelerator=cpu", "threads=1", "hydra/launcher=parallel", "hydra.launcher.n_jobs=2"]


def sized(family: str) -> list[str]:
    """A family's own two blocks, or its one recurrent layer, at the width that comes nearest to the budget."""
    widths = range(16, 400, 8)

    def overrides(width: int) -> list[str]:
        return [f"model={family}", f"encoder.width={width}", "embedding.width=64", "embedding.dropout=0", *DATA]

    def excess(width: int) -> int:
        return count_parameters(framework.build(overrides(width))[0]) - PARAMETERS

    above = bisect_left(widths, 0, key=excess)
    return overrides(min(widths[above - 1 : above + 1], key=lambda width: abs(excess(width))))


def run(folder: Path) -> list[Curves]:
    """The test loss of each family, beside its size and the steps that it had time for."""
    curves = Curves("", "test loss in nats (lower is better)", places="names", digits=3)
    for family in FAMILIES:
        model = sized(family)
        trials = sweep(folder / family, *model, *TRAINING, *MACHINE, "trainer.logger=false", "seed=1,2,3")
        size = count_parameters(framework.load(trials[0].dir).module)
        steps = sum(trial.history[-1]["step"] for trial in trials) / len(trials)
        for trial in trials:
            place = f"{family}\n{size / 1000:.0f}k\n{steps:,.0f} steps"
            curves.add(f"{SECONDS} seconds on one core", place, trial.metrics["test/loss"])
    return [curves]
