# @package _global_
# Blocks of a minimal GRU and an MLP. The GRU is linear in its state, so it trains in parallel.
defaults:
  - stack
  - override /mixer: min_gru
  - override /normalization: rms
  - override /mlp: swiglu
  - override /optimizer: muon

embeddings:
  text: {width: 96, init_std: 0.1, dropout: 0.0}
encoder: {width: 96, dropout: 0.0}
decoder: {dropout: 0.0}
optimizer:
  lr: 6e-3
