# @package _global_
# GPT-2's block, sized for a laptop: learned positions, LayerNorm before each sub-layer, and a dense MLP with GELU.
defaults:
  - override /score: scaled_dot
  - override /encoder: stack
  - override /positions: learned
  - override /data: python_docs

embeddings:
  text: {name: learned, width: 96, init_std: 0.1, dropout: 0.0}
encoder: {width: 96, layers: 2, heads: 4, activation: gelu_tanh, dropout: 0.0, causal: null}
heads:
  token: {name: token, bias: false}
optimizer:
  lr: 6e-3
