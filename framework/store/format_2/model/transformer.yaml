# @package _global_
# The Transformer, sized for a laptop: 3 + 3 blocks of width 256, with LayerNorm before each sub-layer.
defaults:
  - override /score: scaled_dot
  - override /encoder: transformer
  - override /decoder: transformer
  - override /data: dates

embeddings:
  text: {name: learned, width: 256}
encoder: {width: 256, layers: 3, heads: 4}
decoder: {width: 256, layers: 3, heads: 4}
optimizer:
  lr: 2e-3
schedule:
  warmup: 0.15
