# @package _global_
# Gated DeltaNet: blocks of a matrix memory that is written by the delta rule, and an MLP.
defaults:
  - stack
  - override /mixer: delta_net
  - override /normalization: rms
  - override /mlp: swiglu

embeddings:
  text: {width: 96, init_std: 0.1, dropout: 0.0}
encoder: {width: 96, bias: false, dropout: 0.0}
decoder: {dropout: 0.0}
optimizer:
  lr: 6e-3
