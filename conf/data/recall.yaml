# @package _global_
# Generated, offline: a label that depends on one token, data.distance steps before the end.
data:
  name: recall
  text: text
  label: label
  max_length: 1024
  test_share: 0.1
planned_steps: 600
