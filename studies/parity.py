"""Which models learn to count modulo two, for rows longer than any that they were trained on?"""

from pathlib import Path

import numpy as np

import framework
from studies.curves import Curves
from studies.sweeping import sweep

TRAINING = [
    *("data=parity", "data.length=40", "data.examples=3200", "data.val_share=0.02", "data.test_share=0"),
    *("data.batch_size=16", "embedding.width=32", "embedding.init_std=1", "embedding.dropout=0", "encoder.width=32"),
    *("optimizer.lr=2e-2", "optimizer.weight_decay=0", "trainer.max_steps=600", "seed=1,2,3"),
]
ONE_MIXER = ["encoder.causal=true", "encoder.layers=1", "encoder.feed_forward=0"]
MODELS = {
    "lstm": ["model=lstm"],
    "llama": ["model=llama", "encoder.causal=true", "optimizer.lr=5e-3"],
    "mamba": ["model=mamba", *ONE_MIXER],
    "delta_net": ["model=delta_net", *ONE_MIXER],
    "delta_net with\nnegative eigenvalues": ["model=delta_net", "mixer.negative_eigenvalues=true", *ONE_MIXER],
}


def run(folder: Path) -> list[Curves]:
    """Train on 40 bits, and score new rows of 256 on the eight tags that end at each length."""
    curves = Curves("length in bits (trained to 40)", "test accuracy, % (chance is 50)", digits=0)
    bits = np.random.default_rng(0).integers(2, size=(128, 256))
    for name, model in MODELS.items():
        for trial in sweep(folder / "_".join(name.split()), *TRAINING, *model):
            predictions = framework.load(trial.dir).predict(bits.astype(str).tolist())
            right = (np.array([row["tags"] for row in predictions]) == "odd") == bits.cumsum(1) % 2
            for length in (8, 24, 40, 64, 128, 256):
                curves.add(name, length, 100 * right[:, length - 8 : length].mean())
    return [curves]
