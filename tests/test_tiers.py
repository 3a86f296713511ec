"""The lists of the quick tier follow the tests."""

from pathlib import Path

from tests.tiers import EVERY_CASE, SLOW

TESTS = Path(__file__).parent


def test_each_entry_names_tests_that_exist():
    for entry in (*SLOW, *EVERY_CASE):
        path, _, function = entry.partition("::")
        assert (TESTS / path).exists(), entry
        assert not function or f"def {function}" in (TESTS / path).read_text(encoding="utf-8"), entry


def test_every_folder_keeps_a_file_in_the_quick_tier():
    files = [path.relative_to(TESTS) for path in TESTS.rglob("test_*.py")]
    assert {file.parent for file in files if not file.as_posix().startswith(SLOW)} == {file.parent for file in files}
