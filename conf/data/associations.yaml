# @package _global_
# Generated, offline: keys with values, and then the keys alone, each to be tagged with its value.
defaults:
  - override /task: tag

data:
  name: associations
  filler: "-"
  max_length: 1024
  test_share: 0.1
planned_steps: 600
