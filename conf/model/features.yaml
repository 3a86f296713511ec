# @package _global_
# Numeric and categorical columns into a feed-forward network.
defaults:
  - override /encoder: feed_forward
  - override /data: survey

embeddings:
  columns: {name: columns, categories: one_hot}
encoder: {width: 128, layers: 2}
