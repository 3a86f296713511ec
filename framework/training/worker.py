"""One of the processes that `processes.run_workers` starts: `python -m ... RUN [PLUGIN...]`."""

import os
import sys
import threading
from pathlib import Path

from framework.artifacts.run_folder import Run
from framework.core.errors import SeqlabError, Stopped
from framework.core.messages import collected_notices, log
from framework.core.plugins import load_plugins
from framework.training.fit import Fit
from framework.training.job import Job
from framework.training.processes import process_rank


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(folder: str, *plugins: str) -> int:
    """Train, and leave the reason for any failure in the run's record for the parent to report."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    load_plugins(plugins)
    run = Run(Path(folder))
    log.disabled = bool(process_rank())
    try:
        with collected_notices():  # The parent has shown them.
            fit = Fit(Job(run.config), run)
        with run.logging():
            fit.train(run)
    except Stopped as stop:
        return stop.exit_status
    except SeqlabError as error:
        run.update(reason=str(error))
        return error.exit_status
    return 0


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
