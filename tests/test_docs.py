"""The manual: its tutorial runs, and its links lead somewhere."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_tutorial_runs_as_written(seqlab, capsys):
    page, printed = ROOT / "docs/tutorial.md", {}
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, ROOT / arguments[0]], check=True)
        else:
            assert program == "seqlab"
            printed.setdefault(arguments[0], seqlab(*arguments).out)
    assert printed["predict"] == "bad\n" and "transformer_encoder" in printed["compare"]
    with open("labelled.csv", encoding="utf-8-sig", newline="") as file:
        assert next(csv.reader(file)) == ["id", "review", "prediction"]
    (program,) = blocks(page, "python")
    exec(program, {})
    assert capsys.readouterr().out.startswith("good ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
