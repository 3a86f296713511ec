"""The rows whose labels are probably wrong."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from framework.core.arrays import log_softmax
from framework.core.errors import UserError
from framework.core.messages import collected_notices
from framework.data import Example, Reader
from framework.data.fields import Labels
from framework.tasks.baselines import tf_idf
from framework.tasks.classify.temperature import Temperature
from framework.tasks.reporting import Outcome, Section, short

_MOST_DOUBTS = 30
_MOST_JUDGED = 4000  # Training rows. The work grows with the cube of their number.
_USUAL_SHARPNESS = 8  # From a ridge regression's outputs to logits, before they are calibrated.


def add_doubtful_labels(page: Section, labels: Labels, outcomes: Sequence[Outcome], reader: Reader) -> None:
    """Held-out rows are judged by the model. It has learned the training rows by heart, so a cheap one judges those."""
    judged = {"doubtful_labels": (outcomes, "rows, the model")}
    with suppress(UserError, ValueError), collected_notices():  # The file may be gone, or hold no word.
        if len(train := list(islice(reader.read_split("train"), _MOST_JUDGED))) > 0 and train[0].texts:
            judge = "training rows, a linear model on TF-IDF that has learned from all the others"
            judged["doubtful_training_labels"] = _each_left_out(labels, train), judge
    doubted = {name: doubts for name, (rows, _) in judged.items() if (doubts := doubtful_labels(labels, rows))}
    if doubted:
        page.add("heading", "Labels that are probably wrong")
    for name, doubts in doubted.items():
        rows, judge = judged[name]
        page.add(
            "aside",
            f"In {len(doubts):,} of {len(rows):,} {judge} is as sure of another class as it "
            "usually is when it is right. Read them before you change any.",
        )
        cells = [[o.shown, short(o.true), f"{p:.2g}", short(o.predicted), o.place] for o, p in doubts[:_MOST_DOUBTS]]
        page.table(name, ["input", "label", "its probability", "likelier label", "where"], cells)


def _each_left_out(labels: Labels, examples: list[Example]) -> list[Outcome]:
    """Ridge regression has a closed form for what it would predict for a row that it had not seen."""
    features = tf_idf({"train": examples})["train"]
    true = np.array([labels.index(example.target, example.origin) for example in examples])
    wanted = np.eye(len(labels.names))[true]
    inverse = np.linalg.inv((features @ features.T).toarray() + 1 + np.eye(len(true)))
    logits, temperature = _USUAL_SHARPNESS * (wanted - inverse @ wanted / inverse.diagonal()[:, None]), Temperature()
    temperature.calibrate(logits, true)
    outcomes = []
    for example, own in zip(examples, np.exp(log_softmax(logits / temperature.value)), strict=True):
        prediction = {"probabilities": dict(zip(labels.names, own, strict=True))}
        outcomes.append(Outcome(example, prediction, 0, example.target, labels.names[own.argmax()]))
    return outcomes


def doubtful_labels(labels: Labels, outcomes: Sequence[Outcome]) -> list[tuple[Outcome, float]]:
    """The rows whose label is probably wrong, each with that label's probability, the least likely first.

    The model finds another class at least as likely for them as it does, on average, for the rows that have that
    class (Northcutt et al., 2021).
    """
    probabilities = np.array([list(outcome.prediction["probabilities"].values()) for outcome in outcomes])
    true = np.array([labels.index(outcome.true, outcome.place) for outcome in outcomes])
    own, count = probabilities[np.arange(len(true)), true], len(labels.names)
    usual = (np.bincount(true, own, count) + own.mean()) / (np.bincount(true, minlength=count) + 1)
    best = probabilities.argmax(1)
    rows = np.flatnonzero((best != true) & (probabilities.max(1) >= np.maximum(0.5, usual[best])))
    return [(outcomes[row], float(own[row])) for row in sorted(rows.tolist(), key=own.__getitem__)]
