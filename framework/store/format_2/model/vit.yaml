# @package _global_
# A small Vision Transformer: patches, a class token, encoder blocks, and a head on the class token's output.
defaults:
  - override /score: scaled_dot
  - override /encoder: transformer
  - override /data: shapes

embeddings:
  image: {name: patches, patch: 4, width: 64}
encoder: {width: 64, layers: 4, heads: 4, feed_forward: 128, activation: gelu, dropout: 0.0, summary: first}
heads:
  sequence: {name: pooled, pooling: first, dropout: 0.0}
optimizer:
  lr: 2e-3
  weight_decay: 0.05
