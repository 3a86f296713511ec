# @package _global_
# A strong film-review classifier without pre-training: the mean of a small layer over each run of up to three words.
defaults:
  - override /data: imdb
  - override /model: ngrams
  - override /encoder: convolutional

data: {max_length: 4000, batch_size: 64, val_share: 0.04}
tokenizer: {order: 3, vocab_size: 1000000, min_count: 2, characters: null}
embedding: {name: learned, width: 8, init_std: 0.001, dropout: 0.0, token_dropout: 0.7}
optimizer: {lr: 5e-3, eps: 1e-8, weight_decay: 0.01}
refit: false
encoder: {width: 16, window: 1}
head: {pooling: mean}
trainer: {max_epochs: 6}
monitor: val/loss  # Accuracy on 1,000 reviews is too noisy to pick an epoch by.
