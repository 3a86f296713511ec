# @package _global_
# The network of imdb_lstm with a simple recurrent cell, which needs a gentler rate.
defaults:
  - imdb_lstm
  - override /model: simple_rnn

optimizer: {lr: 1e-3}
