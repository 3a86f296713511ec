"""Paths of tags through a sentence. Scores are (sentence, word, tag), and a mask is true on a prefix of each.

`transitions[i, j]` is for tag j after tag i, and its last row and column stand for the ends of the sentence.
"""

import numpy as np


def viterbi(scores: np.ndarray, mask: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """The tags of each sentence's best path. Those of padding mean nothing."""
    best, pointers = transitions[-1, :-1] + scores[:, 0], []
    for word in range(1, scores.shape[1]):
        reached, real = best[:, :, None] + transitions[:-1, :-1], mask[:, word, None]
        best = np.where(real, reached.max(1) + scores[:, word], best)
        pointers.append(np.where(real, reached.argmax(1), np.arange(scores.shape[2])))
    path = [(best + transitions[:-1, -1]).argmax(1)]
    for before in reversed(pointers):
        path.append(before[np.arange(len(scores)), path[-1]])
    return np.stack(path[::-1], 1)


def path_loss(scores: np.ndarray, tags: np.ndarray, mask: np.ndarray, transitions: np.ndarray) -> float:
    """The summed negative log-likelihood of the given paths: what `nn.crf.Crf` trains on, without a gradient."""
    total, odds = 0.0, np.exp(transitions.astype(np.float64))
    for words, path, length in zip(scores, tags, mask.sum(1), strict=True):
        ends = np.array([-1, *path[:length], -1])
        total -= words[np.arange(length), path[:length]].sum() + transitions[ends[:-1], ends[1:]].sum()
        ahead = odds[-1]
        for word in words[:length]:  # The forward algorithm, with its sums kept at one.
            shares = ahead[:-1] * np.exp(word - word.max())
            total += word.max() + np.log(shares.sum())
            ahead = shares / shares.sum() @ odds[:-1]
        total += np.log(ahead[-1])
    return float(total)
