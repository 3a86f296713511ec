# @package _global_
# The Transformer's encoder alone, for labels and tags.
defaults:
  - override /score: scaled_dot
  - override /encoder: transformer
  - override /data: recall

embeddings:
  text: {name: learned, width: 128}
encoder: {width: 128, layers: 2, heads: 4}
optimizer:
  lr: 1e-3
