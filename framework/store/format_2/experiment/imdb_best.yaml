# @package _global_
# A strong film-review classifier without pre-training: the mean of a small layer over each run of up to three words.
defaults:
  - override /data: imdb
  - override /model: ngrams
  - override /encoder: convolutional

data: {max_length: 4000, batch_size: 64, val_share: 0.04}
tokenizer: {order: 3, vocab_size: 1000000}
embedding: {width: 8, token_dropout: 0.7}
encoder: {width: 16, window: 1}
head: {pooling: mean}
trainer: {max_epochs: 6}
monitor: val/loss  # Accuracy on 1,000 reviews is too noisy to pick an epoch by.
