# @package _global_
# A linear layer on the vectors of a frozen encoder, which init= names. The vectors are cached, and the penalty is
# cross-validated. With few labels it is the first thing to try.
defaults:
  - override /encoder: null
  - override /optimizer: lbfgs
  - override /data: keyword

freeze: [embedding, encoder]
refit: held_out
