# @package _global_
# Llama's block, sized for a laptop: rotary positions, grouped heads, RMSNorm and SwiGLU, without biases.
defaults:
  - override /score: scaled_dot
  - override /encoder: stack
  - override /mixer: attention
  - override /positions: rotary
  - override /normalization: rms
  - override /mlp: swiglu
  - override /data: python_docs

embeddings:
  text: {name: learned, width: 96, init_std: 0.1, dropout: 0.0}
mixer: {key_heads: 2}
encoder: {width: 96, layers: 2, heads: 4, bias: false, dropout: 0.0, causal: null}
heads:
  token: {name: token, bias: false}
optimizer:
  lr: 6e-3
