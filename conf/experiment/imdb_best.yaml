# @package _global_
# The best film-review classifier here without pre-training: a wide convolution with dropout and an L2 penalty.
defaults:
  - override /data: imdb
  - override /model: text_cnn
  - override /optimizer: adam

data: {max_length: 1000, val_share: 0.04}
tokenizer: {vocab_size: 30000}
embedding: {width: 96, dropout: 0.3, token_dropout: 0.2}
encoder: {width: 256}
head: {dropout: 0.3}
# Adam adds the penalty to the gradient before scaling it, so the vectors of rare words shrink the most.
optimizer: {weight_decay: 1e-5}
trainer: {max_epochs: 5}
monitor: val/loss  # Accuracy on 1,000 reviews is too noisy to pick an epoch by.
