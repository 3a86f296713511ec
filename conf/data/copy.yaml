# @package _global_
# Generated, offline: up to data.length random letters, to be written again.
defaults:
  - override /task: translate

data:
  name: copy
  max_length: 1024
  val_share: 0.03
  test_share: 0.03
task: {label_smoothing: 0.0}
monitor: exact_match
planned_steps: 800
