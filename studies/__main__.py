"""Run a study, or go on with it, then print its table and draw its figure."""

import argparse
from pathlib import Path

from studies import associations, attention, forgetting, parity, pretraining, shakespeare
from studies.curves import draw, tabulate

STUDIES = {
    study.__name__.removeprefix("studies."): study.run
    for study in (forgetting, parity, associations, shakespeare, attention, pretraining)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m studies", description=__doc__)
    parser.add_argument("name", choices=STUDIES)
    parser.add_argument("--dir", type=Path, default=Path("outputs/studies"), help="where the runs and the figure go")
    arguments = parser.parse_args()
    panels = STUDIES[arguments.name](arguments.dir / arguments.name)
    print("\n\n".join(map(tabulate, panels)))
    draw(panels, arguments.dir / f"{arguments.name}.png")
