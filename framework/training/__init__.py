"""Training through Lightning. Importing the package registers its components, without importing Lightning."""

from framework.training import callbacks, loggers, muon, optimizers, schedules

__all__ = ["callbacks", "loggers", "muon", "optimizers", "schedules"]
