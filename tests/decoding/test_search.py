"""The searches against brute force, against a textbook beam, and against the model's own distribution."""

import itertools
import math
from collections import Counter

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from framework.core.errors import ConfigError
from framework.core.inputs import TextInput
from framework.core.registry import Part, components
from framework.decoding import Problem, Search
from framework.decoding.beam import beam_search
from framework.models import EncoderDecoder

END, BANNED, START = 0, 1, 2
_CODES = 1009
penalties = st.sampled_from([0.0, 0.6, 1.0, 2.0])


class Toy:
    """A model whose next token depends on the sentence and on all that it has written."""

    def __init__(self, seed, vocabulary, end_bias=0.0):
        self.table = 2 * torch.randn(_CODES, vocabulary, generator=torch.Generator().manual_seed(seed))
        self.table[:, END] += end_bias
        self.scores = self.table.log_softmax(-1).tolist()
        self.allowed = [token for token in range(vocabulary) if token != BANNED]

    def step(self, tokens, code):
        code = (31 * code + tokens + 1) % _CODES
        return self.table[code], code

    def problem(self, sentences, limits):
        return Problem(self.step, torch.tensor(sentences), torch.full((len(limits),), START), limits, END, [BANNED])

    def total(self, sentence, tokens):
        code, total = sentence, 0.0
        for read, written in itertools.pairwise([START, *tokens]):
            code = (31 * code + read + 1) % _CODES
            total += self.scores[code][written]
        return total

    def ranked(self, sentence, outputs, penalty):
        scored = [([t for t in ids if t != END], self.total(sentence, ids) / len(ids) ** penalty) for ids in outputs]
        return sorted(scored, key=lambda pair: -pair[1])

    def everything(self, limit):
        bodies = (body for n in range(limit + 1) for body in itertools.product(self.allowed[1:], repeat=n))
        return [body if len(body) == limit else (*body, END) for body in bodies]

    def textbook_beam(self, sentence, limit, width):
        """Runs to the limit, with no early stop and no pruning."""
        beams, finished = [()], []
        for length in range(1, limit + 1):
            longer = [(*beam, token) for beam in beams for token in self.allowed]
            longer.sort(key=lambda ids: -self.total(sentence, ids))
            finished += [ids for ids in longer[:width] if ids[-1] == END or length == limit]
            beams = [ids for ids in longer if ids[-1] != END][:width]
        return finished


def assert_found(found, expected):
    assert [tokens for tokens, _ in found] == [tokens for tokens, _ in expected]
    assert [score for _, score in found] == pytest.approx([score for _, score in expected], abs=1e-4)


@settings(max_examples=25)
@given(st.integers(0, 99), st.lists(st.integers(1, 4), min_size=1, max_size=3), penalties, st.integers(1, 6))
def test_a_wide_beam_finds_what_brute_force_finds(seed, limits, penalty, n_best):
    toy, sentences = Toy(seed, 5), list(range(len(limits)))
    found = Search(beam=120, n_best=n_best, length_penalty=penalty).run(toy.problem(sentences, limits), sentences)
    for sentence, limit in enumerate(limits):
        assert_found(found[sentence], toy.ranked(sentence, toy.everything(limit), penalty)[:n_best])


@given(
    st.integers(0, 99),
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    penalties,
    st.integers(2, 4),
    st.integers(1, 2),
)
def test_stopping_early_changes_nothing(seed, limits, penalty, width, n_best):
    toy, sentences = Toy(seed, 7, end_bias=1.5), list(range(len(limits)))
    found = Search(beam=width, n_best=n_best, length_penalty=penalty).run(toy.problem(sentences, limits), sentences)
    for sentence, limit in enumerate(limits):
        expected = toy.ranked(sentence, toy.textbook_beam(sentence, limit, width), penalty)
        assert_found(found[sentence], expected[:n_best])


@pytest.mark.parametrize("vocabulary", [1024, 1100])
def test_a_large_vocabulary_is_searched_exactly(vocabulary):
    toy, limits = Toy(0, vocabulary, end_bias=5), [3, 4]
    found = Search(beam=3, n_best=3).run(toy.problem([0, 1], limits), [0, 1])
    for sentence, limit in enumerate(limits):
        assert_found(found[sentence], toy.ranked(sentence, toy.textbook_beam(sentence, limit, 3), 1.0)[:3])


@pytest.mark.parametrize("seed", range(5))
def test_a_beam_of_one_is_greedy(seed):
    toy, sentences, limits = Toy(seed, 6), [0, 1, 2], [8, 2, 5]
    expected = []
    for sentence, limit in enumerate(limits):
        ids = []
        while len(ids) < limit and END not in ids:
            ids.append(max((toy.total(sentence, [*ids, token]), token) for token in toy.allowed)[1])
        expected.append(toy.ranked(sentence, [ids], 0)[0])
    problem = toy.problem(sentences, limits)
    for found in (Search().run(problem, sentences), beam_search(problem, 1, 1, 0.0)):
        assert_found([best for (best,) in found], expected)


@pytest.mark.parametrize("decoder", components("decoder"))
@pytest.mark.parametrize(
    "search",
    [Search(), Search(beam=3, n_best=2), Search(beam=5, length_penalty=0.0), Search(temperature=1.0, top_k=5)],
    ids=["greedy", "beam", "pruned", "sampling"],
)
@torch.inference_mode()
def test_a_real_model_scores_its_output_alike_alone_and_in_a_batch(decoder, search):
    torch.manual_seed(0)
    embedding = Part("embedding", "learned", {"width": 8})(TextInput(list("_abcdefg"), 20), True)
    encoder, stack = Part("encoder", "transformer", {"width": 8})(8), Part("decoder", decoder, {"width": 8})(8, 8)
    model = EncoderDecoder(embedding, encoder, embedding, stack, Part("head", "token")(8, 8)).double().eval()
    for parameter in model.parameters():
        parameter.normal_(std=0.6)
    sources, limits, end = torch.tensor([[3, 4, 5, 6], [7, 0, 0, 0], [5, 3, 0, 0], [6, 6, 4, 0]]), [7, 3, 18, 5], 1

    def run(rows, tokens):
        first, state = torch.full((len(rows),), START), model.start({"tokens": tokens})
        return search.run(Problem(model.step, state, first, [limits[row] for row in rows], end, [0]), rows)

    for row, found in enumerate(run([0, 1, 2, 3], sources)):
        source = sources[row : row + 1, : sources[row].count_nonzero()]
        assert_found(found, run([row], source)[0])
        for tokens, score in found:
            ids = torch.tensor([START, *tokens, end][: limits[row] + 1])
            scores = model({"tokens": source, "previous": ids[None, :-1]})[0].log_softmax(-1)
            total = scores.gather(1, ids[1:, None]).sum().item()
            assert score == pytest.approx(
                total / (len(ids) - 1) ** search.length_penalty if search.beam > 1 else total, abs=1e-4
            )


def samples(count=4000, limit=1, **options):
    logits = torch.tensor([0.15, 0.2, 0.4, 0.2 - 1e-3, 0.05]).log()
    first = torch.zeros(count, dtype=torch.long)
    problem = Problem(lambda tokens, _: (logits.repeat(len(tokens), 1), None), None, first, [limit] * count, None, [1])
    return [tuple(best.tokens) for (best,) in Search(**options).run(problem, range(count))]


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"temperature": 1.0}, {0: 0.15, 2: 0.4, 3: 0.2, 4: 0.05}),
        ({"temperature": 0.5}, {0: 0.15**2, 2: 0.4**2, 3: 0.2**2, 4: 0.05**2}),
        ({"temperature": 1.0, "top_k": 2}, {2: 0.4, 3: 0.2}),
        ({"temperature": 1.0, "top_k": 99, "top_p": 0.8}, {0: 0.15, 2: 0.4, 3: 0.2}),
        ({"temperature": 1.0, "top_p": 1e-6}, {2: 1}),
        ({"temperature": 1e-45}, {2: 1}),
    ],
)
def test_samples_follow_the_distribution(options, weights):
    counts = Counter(token for (token,) in samples(**options))
    assert counts.keys() == weights.keys()
    for token, weight in weights.items():
        assert counts[token] / 4000 == pytest.approx(weight / sum(weights.values()), abs=2 / math.sqrt(4000))


def test_a_seed_decides_the_samples():
    first, again, other = (samples(5, 12, temperature=1.0, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert len(set(first)) == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [({"beam": 2, "temperature": 1.0}, "exclude"), ({"n_best": 3}, "n_best"), ({"top_p": 1.5}, "top_p")],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(ConfigError, match=message):
        Search(**options)
