"""The CRF against brute force and pytorch-crf."""

from itertools import pairwise, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from framework.core.arrays import as_array
from framework.nn.crf import Crf
from framework.tasks.tag.paths import path_loss, viterbi


def problem(seed, lengths, size):
    torch.manual_seed(seed)
    crf = Crf(size).double()
    torch.nn.init.normal_(crf.transitions, std=2)
    scores = (torch.randn(len(lengths), max(lengths), size, dtype=torch.float64) * 2).requires_grad_()
    mask = torch.arange(max(lengths)) < torch.tensor(lengths).unsqueeze(1)
    return crf, scores, torch.randint(size, mask.shape), mask


@given(st.integers(0, 999), st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(2, 3))
def test_loss_and_best_path_equal_brute_force(seed, lengths, size):
    crf, scores, tags, mask = problem(seed, lengths, size)
    losses, moves = crf(scores, tags, mask), crf.transitions.tolist()
    best = viterbi(*map(as_array, (scores, mask, crf.transitions)))
    assert path_loss(*map(as_array, (scores, tags, mask, crf.transitions))) == pytest.approx(losses.sum().item())
    for row, (length, words) in enumerate(zip(lengths, scores.tolist(), strict=True)):
        paths = {
            path: sum(words[i][tag] for i, tag in enumerate(path))
            + sum(moves[a][b] for a, b in pairwise([-1, *path, -1]))
            for path in product(range(size), repeat=length)
        }
        total = torch.tensor(list(paths.values()), dtype=torch.float64).logsumexp(0).item()
        assert losses[row].item() == pytest.approx(total - paths[tuple(tags[row, :length].tolist())])
        assert tuple(best[row, :length].tolist()) == max(paths, key=paths.get)


@pytest.mark.filterwarnings("ignore")
def test_loss_gradients_and_paths_equal_pytorch_crfs():
    lengths = [40, 1, 17, 40]
    (crf, scores, tags, mask), theirs = problem(0, lengths, 9), pytest.importorskip("torchcrf").CRF(9, batch_first=True)
    places = {"transitions": (slice(-1), slice(-1)), "start_transitions": (-1, slice(-1))}
    places["end_transitions"] = (slice(-1), -1)
    theirs.double().load_state_dict({name: crf.transitions[place] for name, place in places.items()})
    found, expected = crf(scores, tags, mask), -theirs(scores, tags, mask, reduction="none")
    torch.testing.assert_close(found, expected)
    of_scores, of_transitions = torch.autograd.grad(found.sum(), [scores, crf.transitions])
    expected.sum().backward()
    torch.testing.assert_close(of_scores, scores.grad)
    for name, place in places.items():
        torch.testing.assert_close(of_transitions[place], getattr(theirs, name).grad)
    best = viterbi(*map(as_array, (scores, mask, crf.transitions))).tolist()
    assert [path[:length] for path, length in zip(best, lengths, strict=True)] == theirs.decode(scores, mask)
