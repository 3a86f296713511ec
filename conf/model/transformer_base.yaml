# @package _global_
# The base Transformer of Vaswani et al. (2017): 6 + 6 blocks of width 512, with LayerNorm after each sum.
defaults:
  - transformer
  - override /optimizer: adamw

embeddings:
  text: {width: 512}
encoder: {width: 512, layers: 6, heads: 8, feed_forward: 2048, norm: after}
decoder: {width: 512, layers: 6, heads: 8, feed_forward: 2048, norm: after}
optimizer:
  lr: 3e-4
