"""Run a study, or go on with it, then print its table and draw its figure."""

import argparse
from pathlib import Path

from studies import attention, forgetting, pretraining
from studies.curves import draw, tabulate

STUDIES = {"forgetting": forgetting.run, "attention": attention.run, "pretraining": pretraining.run}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m studies", description=__doc__)
    parser.add_argument("name", choices=STUDIES)
    parser.add_argument("--dir", type=Path, default=Path("outputs/studies"), help="where the runs and the figure go")
    arguments = parser.parse_args()
    curves = STUDIES[arguments.name](arguments.dir / arguments.name)
    print(tabulate(curves))
    draw(curves, arguments.dir / f"{arguments.name}.png")
