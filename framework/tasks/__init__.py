"""What is learned: targets, loss, metrics and prediction. Importing the package registers the tasks."""

from framework.core.discovery import import_all
from framework.tasks.assembly import Slot
from framework.tasks.pooled import PooledTask
from framework.tasks.task import Loss, Task, build_task

__all__ = ["Loss", "PooledTask", "Slot", "Task", "build_task"]

import_all(__name__)
