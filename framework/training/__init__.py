"""Training through Lightning. Importing the package registers optimizers and schedules, without Lightning."""

from framework.training import optimizers, schedules

__all__ = ["optimizers", "schedules"]
