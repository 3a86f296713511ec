# @package _global_
# A small LSTM on film reviews: 10,000 words, the last 500 of each review, embedding and state of 32.
defaults:
  - override /data: imdb
  - override /model: lstm

tokenizer: {vocab_size: 10000, strip_punctuation: true}
embedding: {width: 32, dropout: 0.3}
encoder: {width: 32}
head: {pooling: last}
trainer: {max_epochs: 4}
