import datetime
import re

import pytest

from framework.data.readers.offline import Dates, PythonDocs, Shapes, Survey


def test_dates_agree_with_the_standard_library():
    examples = list(Dates("text", examples=300).generate())
    checked = 0
    for form in ("%B %d, %Y", "%d %b %Y", "%Y年%m月%d日"):
        for example in examples:
            try:
                parsed = datetime.datetime.strptime(example.texts[0], form)
            except ValueError:
                continue
            assert parsed.date().isoformat() == example.target
            checked += 1
    assert checked > 100


@pytest.mark.parametrize(
    "reader", [Shapes(examples=20), Survey(examples=20, text="comment", numeric="age", label="renews")]
)
def test_a_generated_set_is_the_same_every_time(reader):
    first, second = ([repr(example) for example in reader.generate()] for _ in range(2))
    assert first == second and len(set(first)) == 20


def test_python_docs_repeat_no_paragraph():
    texts = [example.texts[0] for example in PythonDocs("stream").generate()]
    assert len(set(texts)) == len(texts) > 300 and all(re.match("[A-Z]", text) for text in texts)
