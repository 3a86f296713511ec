# @package _global_
# Generated, offline: dates in English and Chinese spellings, to ISO 8601.
defaults:
  - override /task: translate
  - override /tokenizer: char

data:
  name: dates
  max_length: 48
  val_share: 0.05
  test_share: 0.05
planned_steps: 450
