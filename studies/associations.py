"""How large a state does a mixer need to look up the value that came with a key?"""

from pathlib import Path

import torch

import framework
from framework.nn.state import state_tensors
from studies.curves import Curves
from studies.sweeping import sweep

PAIRS = 8
TRAINING = [
    *("model=stack", "data=associations", f"data.pairs={PAIRS}", "data.symbols=16", "data.val_share=0.02"),
    *("encoder.causal=true", "encoder.heads=1", "encoder.feed_forward=0", "encoder.dropout=0", "encoder.width=8,16,32"),
    *("embedding.width=32", "embedding.init_std=1", "embedding.dropout=0", "data.batch_size=32", "optimizer.lr=5e-3"),
    *("trainer.max_steps=800", "patience=null", "trainer.logger=false", "seed=1,2,3"),
]
# It puts each key beside its value, so that the second block need only remember.
FIRST_BLOCK = "{name:convolution,window:2}"
MIXERS = ("attention", "delta_net", "mamba", "min_gru", "lstm")


def run(folder: Path) -> list[Curves]:
    """The share of the questions that get the right value, against the numbers in the second block's state."""
    curves = Curves(f"numbers in the state after {PAIRS} pairs", "right values on the test split, %", places="log")
    for mixer in MIXERS:
        for trial in sweep(folder / mixer, f"encoder.mixers=[{FIRST_BLOCK},{mixer}]", *TRAINING):
            model = framework.load(trial.dir)
            with torch.no_grad():
                state = model.module.encode({"tokens": torch.ones(1, 2 * PAIRS, dtype=torch.long)}).state[1]
            questions = list(model.task.reader.read_split("test"))
            answers = model.predict([question.words for question in questions])
            right = sum(
                ours == true
                for question, answer in zip(questions, answers, strict=True)
                for ours, true in zip(answer["tags"][-PAIRS:], question.target[-PAIRS:], strict=True)
            )
            size = sum(tensor.numel() for tensor in state_tensors(state))
            curves.add(mixer, size, 100 * right / (PAIRS * len(questions)))
    return [curves]
