"""What is learned: targets, loss, metrics and prediction. Importing the package registers the tasks."""

from framework.core.discovery import import_all
from framework.tasks.assembly import Slot
from framework.tasks.pooled import PooledTask
from framework.tasks.task import Loss, Task, build_task
from framework.tasks.view import View

__all__ = ["Loss", "PooledTask", "Slot", "Task", "View", "build_task"]

import_all(__name__)
