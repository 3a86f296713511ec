# @package _global_
# The best film-review classifier here without pre-training: filters over seven words, with dropout and an L2 penalty.
defaults:
  - override /data: imdb
  - override /model: text_cnn

data: {max_length: 1000, val_share: 0.04}
tokenizer: {vocab_size: 30000}
embedding: {token_dropout: 0.3}
encoder: {width: 256, window: 7}
head: {dropout: 0.2}
schedule: {warmup: 0.05}
trainer: {max_epochs: 10}
monitor: val/loss  # Accuracy on 1,000 reviews is too noisy to pick an epoch by.
