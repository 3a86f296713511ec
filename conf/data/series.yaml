# @package _global_
# Your own time series in a table. Set data.train, data.target and, if there are times, data.time.
defaults:
  - override /task: forecast

data:
  name: series
