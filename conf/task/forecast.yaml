# @package _global_
# Predict the next `data.horizon` steps of a series, with an 80% interval.
task:
  name: forecast
refit: held_out  # The latest steps say the most about the next.
