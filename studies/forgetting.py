"""How far back does each cell remember?"""

from pathlib import Path

from studies.curves import Curves
from studies.sweeping import sweep


def run(folder: Path) -> Curves:
    """Accuracy on `recall` against the distance to the token that decides the label."""
    models = "model=simple_rnn,lstm,peephole_lstm,coupled_lstm,gru,self_attention_rnn"
    size = ["embedding.width=32", "encoder.width=32", "trainer.max_steps=400", "trainer.logger=false"]
    curves = Curves("distance in tokens", "test accuracy, % (chance is 25)")
    for trial in sweep(folder, "data=recall", "data.distance=10,20,40,80", models, "seed=1,2", *size):
        distance = trial.config["data"]["distance"]
        curves.add(trial.record["names"]["model"], distance, 100 * trial.metrics["test/accuracy"])
    return curves
