"""Checkpoints that commit 8373cb7 imported, in `release_2_imports/`.

They keep what they were imported as: no sigmoid on one output, and seqlab's own sampling.
"""

import json
from pathlib import Path

import pytest

import framework
from tests.compatibility.test_first_release import assert_same

RELEASE = Path(__file__).parent / "release_2_imports"
EXPECTED = json.loads((RELEASE / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_import_predicts_as_it_did(name):
    case = EXPECTED[name]
    assert_same(
        framework.load(RELEASE / name, device="cpu").predict(case["inputs"], **case["options"]), case["predictions"]
    )
