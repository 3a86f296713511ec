# @package _global_
# Two independent recurrent passes, forward and backward, side by side. Any cell will do.
defaults:
  - lstm

embeddings:
  text: {token_dropout: 0.1}
encoder:
  bidirectional: true
heads:
  sequence: {pooling: max}
