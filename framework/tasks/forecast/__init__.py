"""The next steps of a time series."""

from framework.tasks.forecast.task import Forecast

__all__ = ["Forecast"]
