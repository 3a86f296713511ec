"""What is learned: targets, loss, metrics and prediction. Importing the package registers the tasks."""

from framework.tasks import classify, language_model, pretrain, regress, tag, translate
from framework.tasks.task import Loss, Slot, Task, build_task

__all__ = [
    "Loss",
    "Slot",
    "Task",
    "build_task",
    "classify",
    "language_model",
    "pretrain",
    "regress",
    "tag",
    "translate",
]
