# @package _global_
# Mamba-2: blocks of a gated state-space layer, which needs no MLP beside it.
defaults:
  - stack
  - override /mixer: mamba
  - override /normalization: rms

embeddings:
  text: {width: 96, init_std: 0.1, dropout: 0.0}
encoder: {width: 96, feed_forward: 0, bias: false, dropout: 0.0}
decoder: {dropout: 0.0}
optimizer:
  lr: 6e-3
