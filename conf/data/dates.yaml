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
  batch_size: 24
planned_steps: 600

# Copying digits depends on exact positions. A Transformer finds them in so few steps only if the tokens start
# faint beside them, nothing is dropped, and the rate is gentle.
embedding: {spread: 0.03, dropout: 0.0}
optimizer: {lr: 1.5e-3}
