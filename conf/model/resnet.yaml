# @package _global_
# A small residual convolutional network, averaged over its last grid: the baseline for ViT.
defaults:
  - override /encoder: feed_forward
  - override /data: shapes

embeddings:
  image: {name: convolutional, width: 16, stages: 3}
  text: {name: convolutional}
  columns: {name: convolutional}
columns: {name: columns}  # Those that stand beside an image in a table.
encoder:
  layers: 0
