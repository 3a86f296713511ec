# @package _global_
# The best film-review classifier here without pre-training: filters over seven words, with dropout and an L2 penalty.
defaults:
  - override /data: imdb
  - override /model: text_cnn
  - override /optimizer: adam

data: {max_length: 1000, val_share: 0.04}
tokenizer: {vocab_size: 30000}
embedding: {width: 64, dropout: 0.1, token_dropout: 0.3}
encoder: {width: 256, window: 7}
head: {dropout: 0.2}
# Adam adds the penalty to the gradient before scaling it, so the vectors of rare words shrink the most.
optimizer: {weight_decay: 1e-4}
schedule: {warmup: 0.05}
trainer: {max_epochs: 10}
monitor: val/loss  # Accuracy on 1,000 reviews is too noisy to pick an epoch by.
