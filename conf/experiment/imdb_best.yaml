# @package _global_
# A larger film-review classifier without pre-training: both directions, max pooling, and heavy dropout.
defaults:
  - override /data: imdb
  - override /model: bidirectional_rnn

data: {max_length: 1000}
tokenizer: {vocab_size: 30000}
embedding: {width: 96, dropout: 0.4, token_dropout: 0.3}
encoder: {width: 64}
head: {pooling: max, dropout: 0.2}
optimizer: {lr: 5e-3, weight_decay: 0.1}
trainer: {max_epochs: 5}
