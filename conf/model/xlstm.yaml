# @package _global_
# xLSTM: a block with a matrix memory (mLSTM) under one with a scalar memory (sLSTM).
defaults:
  - stack
  - override /normalization: rms
  - override /mlp: swiglu

embeddings:
  text: {width: 96, init_std: 0.1, dropout: 0.0}
encoder: {width: 96, mixers: [mlstm, slstm], dropout: 0.0}
decoder: {dropout: 0.0}
optimizer:
  lr: 6e-3
