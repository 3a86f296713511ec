# @package _global_
# PatchTST (Nie et al., 2023): a small Transformer over overlapping patches of each target, and a linear layer
# over all its states.
defaults:
  - override /score: scaled_dot
  - override /encoder: transformer
  - override /data: sales

embeddings:
  series: {name: steps, width: 16, patch: 16, stride: 8, positions: learned, dropout: 0.2}
encoder: {width: 16, layers: 3, heads: 4, feed_forward: 128, activation: gelu, dropout: 0.2}
heads:
  horizon: {name: horizon, pooling: flatten, shortcut: false}
