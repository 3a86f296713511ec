"""Does attention matter more for long sentences, and does the score?"""

from pathlib import Path

from framework.reports.scoring import evaluate
from studies.curves import Curves
from studies.sweeping import sweep


def run(folder: Path) -> list[Curves]:
    """BLEU on Multi30k for each fifth of the test sentences by length."""
    grid = ["model=seq2seq,seq2seq_attention", "score=dot,scaled_dot,bilinear,additive"]
    size = ["tokenizer.vocab_size=4000", "trainer.max_epochs=2"]
    curves = Curves("source length in tokens", "test BLEU")
    for trial in sweep(folder, "data=multi30k", *grid, *size):
        score = trial.config["decoder"]["score"]
        line = f"{score['name'] if score else 'no attention'} ({trial.metrics['test/bleu']:.1f} in all)"
        for group in evaluate(str(trial.dir), [], by_length=True).by_length:
            curves.add(line, f"{group['shortest']} to {group['longest']}", group["bleu"])
    return [curves]
