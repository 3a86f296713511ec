# @package _global_
# Generated, offline: bits, each tagged with the parity of those up to it.
defaults:
  - override /task: tag

data:
  name: parity
  max_length: 1024
  test_share: 0.1
planned_steps: 600
