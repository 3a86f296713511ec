"""Tag schemes and entity scores, against seqeval."""

from collections import Counter
from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framework.core.messages import collected_notices
from framework.data import Example
from framework.metrics import entity_scores
from framework.tasks.tag.scheme import TagScheme
from framework.text.entities import Entity, find_entities, marks_entities, may_follow

# The letters of a single word, and of the first, an inner and the last word of a longer entity.
LETTERS = {"BIO": "BBII", "IOB1": "IIII", "BIOES": "SBIE", "BILOU": "UBIL", "BMES": "SBME"}
stretches = st.lists(st.tuples(st.sampled_from(["PER", "LOC-X", None]), st.integers(1, 4)), max_size=6)


def written(scheme, parts):
    """Stretches of a label and a length as tags, with their entities."""
    single, first, inner, last = LETTERS[scheme]
    tags, entities = [], []
    for label, length in parts:
        letters = single if length == 1 else first + inner * (length - 2) + last
        if scheme == "IOB1" and tags and tags[-1][2:] == label:
            letters = "B" + letters[1:]
        entities += [Entity(len(tags), len(tags) + length, label)] * bool(label)
        tags += [f"{letter}-{label}" if label else "O" for letter in letters]
    return tags, entities


@given(st.sampled_from(list(LETTERS)), stretches)
def test_every_scheme_is_read_back(scheme, parts):
    tags, entities = written(scheme, parts)
    assert find_entities(tags) == entities
    assert find_entities(f"{tag[2:]}_{tag[0]}" if tag != "O" else tag for tag in tags) == entities


@pytest.mark.parametrize("scheme", LETTERS)
def test_a_scheme_allows_just_what_it_can_write(scheme):
    parts = list(product(["A", "B", None], [1, 2, 4]))
    possible = {pair for two in product(parts, parts) for pair in pairwise(["O", *written(scheme, two)[0], "O"])}
    possible |= {(f"B-{x}", f"B-{x}") for x in "AB" if scheme == "IOB1"}  # It takes three entities to show this.
    tags = {tag for tag, _ in possible}
    allowed = {pair for pair in product(tags, tags) if may_follow(scheme, *pair)}
    if scheme == "IOB1":
        possible |= {("B-A", "I-B"), ("B-B", "I-A")}
    assert allowed == possible


@pytest.mark.parametrize("scheme", LETTERS)
def test_the_scheme_is_recognized_in_spite_of_a_slip(scheme):
    sentence = written(scheme, [("PER", 3), ("PER", 1), (None, 2), ("LOC", 2), (None, 1), ("LOC", 1)])[0]
    slip = ["O", "B-PER" if scheme == "IOB1" else sentence[1], "O"]
    field = TagScheme()
    with collected_notices() as notices:
        field.fit(Example(target=tags) for tags in [sentence] * 20 + [slip])
    assert field.name == scheme
    assert f"break the rules of {scheme}" in "".join(notices)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("O O B-PER I-PER", True),
        ("O I-PER", True),
        ("B M E S", True),
        ("O B_LOC B_LOC I_LOC o", True),
        ("NOUN VERB INTJ SYM", False),
        ("NN -LRB- IN UH LS SYM EX MD", False),
        ("N V O S L M E U ^", False),  # Parts of speech for tweets
        ("n v b m e s u i l o", False),  # and for Chinese.
        ("NN-TL FW-IN NN-S AT", False),
        ("S M L", False),
        ("0 1", False),
    ],
)
def test_other_tags_are_not_taken_for_entities(tags, expected):
    assert marks_entities(Counter(tags.split())) == expected


any_tags = st.sampled_from(["O", *map("-".join, product("BIMELSU", ["PER", "LOC-X"]))])


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.lists(st.tuples(any_tags, any_tags), min_size=1, max_size=8), min_size=1, max_size=4))
def test_scores_equal_seqevals_on_any_tags(sentences):
    metrics = pytest.importorskip("seqeval.metrics")
    sides = [[[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)]
    known = str.maketrans("MLU", "IES")  # The letters that seqeval knows by default.
    theirs = [[[tag[0].translate(known) + tag[1:] for tag in tags] for tags in side] for side in sides]
    tally = entity_scores.count(*sides)
    expected = [
        score(*theirs, zero_division=0) for score in (metrics.f1_score, metrics.precision_score, metrics.recall_score)
    ]
    assert list(entity_scores.overall(tally).values()) == pytest.approx(expected)
    if rows := entity_scores.by_type(tally):
        report = metrics.classification_report(*theirs, output_dict=True, zero_division=0)
        assert [row["label"] for row in rows] == [name for name in report if not name.endswith(" avg")]
        for label, *scores in map(dict.values, rows):
            assert scores == pytest.approx(list(report[label].values()))
