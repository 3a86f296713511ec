"""Opening and closing the loggers of a run."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lightning.pytorch.loggers import Logger, TensorBoardLogger, WandbLogger

from framework.store.run_folder import Run
from framework.training.curves import hyperparameters
from framework.training.job import Job
from framework.training.loggers import build_logger


@contextmanager
def open_loggers(job: Job, step: int, run: Run, given: Sequence[Logger]) -> Iterator[list[Logger]]:
    """The config's loggers and the `given` ones. A resumed run goes on in the same place at each."""
    earlier = run.record.get("loggers", {})
    named = {part.name: build_logger(part, run.dir, earlier.get(part.name), step) for part in job.loggers}
    loggers = [*named.values(), *given]
    try:
        for name, logger in [*named.items(), *(("", logger) for logger in given)]:
            if name not in earlier and not isinstance(logger, TensorBoardLogger):  # The board has its own way.
                logger.log_hyperparams(hyperparameters(run))
        run.update(loggers={name: str(logger.version) for name, logger in named.items()})
        yield loggers
    finally:
        for logger in loggers:
            logger.finalize("failed" if sys.exception() else "success")
        for logger in named.values():
            if isinstance(logger, WandbLogger):  # Otherwise the next trial of a sweep would join this run.
                logger.experiment.finish()
