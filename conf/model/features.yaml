# @package _global_
# Numeric and categorical columns into a feed-forward network. Sines of each number let it find sharp thresholds.
defaults:
  - override /encoder: feed_forward
  - override /data: survey

embeddings:
  columns: {name: columns, categories: one_hot, waves: 16}
encoder: {width: 128, layers: 2}
