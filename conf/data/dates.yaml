# @package _global_
# Generated, offline: dates in English and Chinese spellings, to ISO 8601.
defaults:
  - override /task: translate
  - override /tokenizer: char

data:
  name: dates
  max_length: 48
  examples: 10000
  val_share: 0.03
  test_share: 0.03
  batch_size: 24
planned_steps: 800

# Copying digits depends on exact positions. A Transformer finds them in so few steps only if the tokens start
# faint beside them, nothing is dropped, and the rate rises slowly.
embedding: {init_std: 0.05, dropout: 0.0}
encoder: {dropout: 0.0}
task: {label_smoothing: 0.0}
optimizer: {lr: 2.5e-3}
schedule: {warmup: 0.3}
