"""How far back does each cell learn to remember, and how much of that is owed to how it starts?"""

from pathlib import Path

from studies.curves import Curves
from studies.sweeping import sweep

TRAINING = [
    *("data=recall", "data.distance=5,10,20,40,80", "embedding.width=32", "encoder.width=32", "data.batch_size=32"),
    *("trainer.max_steps=1500", "patience=null", "trainer.logger=false", "seed=1,2,3"),
]
# In textbooks all weights start small and uniform, and no gate starts open.
TEXTBOOK = {"simple_rnn": "cell.gain=1", "lstm": "cell.forget_bias=0", "gru": "cell.update_bias=0"}


def run(folder: Path) -> list[Curves]:
    """Accuracy on `recall` against the distance to the token that decides the label."""
    across, up = "distance in tokens", "test accuracy, % (chance is 25)"
    textbook, ours = (
        Curves(across, up, "the textbook's start", digits=0),
        Curves(across, up, "seqlab's start", digits=0),
    )
    for model, plain in TEXTBOOK.items():
        for curves, name, start in ((textbook, "textbook", ["cell.initialization=uniform", plain]), (ours, "ours", [])):
            for trial in sweep(folder / f"{model}_{name}", f"model={model}", *start, *TRAINING):
                curves.add(model, trial.config["data"]["distance"], 100 * trial.metrics["test/accuracy"])
    return [textbook, ours]
