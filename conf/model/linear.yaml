# @package _global_
# One linear layer from a window to its forecast (Zeng et al., 2023): the baseline for series. On text it averages
# the tokens' vectors.
defaults:
  - override /encoder: feed_forward
  - override /data: sales

embeddings:
  series: {name: steps, width: null, patch: 1}
encoder:
  layers: 0
heads:
  horizon: {name: horizon, pooling: flatten, shortcut: false, hidden: null, dropout: 0.0}
