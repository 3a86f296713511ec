# @package _global_
# The masked Transformer stack alone, which predicts each next token.
defaults:
  - override /score: scaled_dot
  - override /encoder: transformer
  - override /data: python_docs

embeddings:
  text: {name: learned, width: 128, positions: learned, init_std: 0.1, dropout: 0.0}
encoder: {width: 128, layers: 4, heads: 4, causal: true, activation: gelu, dropout: 0.0}
optimizer:
  weight_decay: 0.1
