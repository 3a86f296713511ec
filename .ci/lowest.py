"""Print constraints that hold each dependency in pyproject.toml at its lower bound, but for those that are named."""

import re
import sys
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    bound = re.match(r"([\w-]+)>=([\w.]+)", requirement)
    if bound and bound[1] not in sys.argv[1:]:
        print(f"{bound[1]}=={bound[2]}")
