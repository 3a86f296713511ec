"""Training through Lightning. Importing the package registers its components, without importing Lightning."""

from framework.training import callbacks, loggers, optimizers, schedules

__all__ = ["callbacks", "loggers", "optimizers", "schedules"]
