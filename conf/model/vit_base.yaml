# @package _global_
# ViT-B/16 of Dosovitskiy et al. (2021): 12 blocks of width 768. It is meant for data.size=224.
defaults:
  - vit
  - override /optimizer: adamw

embeddings:
  image: {patch: 16, width: 768}
encoder: {width: 768, layers: 12, heads: 12, feed_forward: 3072}
optimizer:
  lr: 5e-5
