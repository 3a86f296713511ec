"""`seqlab auto`: the best model for some data within a time budget."""

from framework.sweeps.auto.race import Race
from framework.sweeps.auto.starting import resume_race, start_race

__all__ = ["Race", "resume_race", "start_race"]
