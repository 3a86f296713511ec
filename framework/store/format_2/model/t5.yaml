# @package _global_
# T5, sized for a laptop: an encoder and a decoder with relative positions, RMSNorm and GeGLU, without biases.
defaults:
  - override /score: dot
  - override /encoder: stack
  - override /decoder: stack
  - override /positions: relative
  - override /normalization: rms
  - override /mlp: geglu
  - override /data: dates

embeddings:
  text: {name: learned, width: 96, init_std: 0.1, dropout: 0.0}
mlp: {activation: gelu_tanh}
encoder: {width: 96, layers: 2, heads: 4, bias: false, dropout: 0.0, causal: null}
decoder:
  width: ${encoder.width}
  layers: ${encoder.layers}
  heads: ${encoder.heads}
  bias: ${encoder.bias}
  dropout: ${encoder.dropout}
heads:
  token: {name: token, bias: false}
optimizer:
  lr: 6e-3
