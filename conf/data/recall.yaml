# @package _global_
# Generated, offline: the last of several colours among letters, data.distance steps before the end.
data:
  name: recall
  text: text
  label: label
  max_length: 1024
  test_share: 0.1
planned_steps: 600
