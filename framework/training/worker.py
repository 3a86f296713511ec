"""One of the processes that `processes.run_workers` starts: `python -m ... RUN [PLUGIN...]`."""

import os
import sys
import threading
from pathlib import Path

from framework.core.errors import Stopped
from framework.core.messages import collected_notices, log
from framework.core.plugins import load_plugins
from framework.store.run_folder import Run
from framework.training.fit import Fit
from framework.training.job import Job
from framework.training.processes import follow_parent, process_rank, report_ending


def main(folder: str, *plugins: str) -> int:
    """Train, and leave the reason for any stop or failure for the parent to give."""
    threading.Thread(target=follow_parent, daemon=True).start()
    os.dup2(2, 1)  # What libraries print must not mix with the results.
    run = Run(Path(folder))
    log.disabled = bool(process_rank())
    try:
        load_plugins(plugins)
        with collected_notices():  # The parent has shown them.
            fit = Fit(Job(run.config), run)
        with run.logging():
            fit.train(run)
    except (Exception, Stopped) as error:
        report_ending(error)  # At any other status than 0, torch would signal the others, who may be saving.
    return 0


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
