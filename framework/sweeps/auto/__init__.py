"""`seqlab auto`: the best model for some data within a time budget."""

from framework.sweeps.auto.race import Race

__all__ = ["Race"]
