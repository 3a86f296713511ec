# @package _global_
# A Transformer encoder under a GRU decoder with additive attention.
defaults:
  - override /cell: gru
  - override /encoder: transformer
  - override /decoder: recurrent
  - override /data: dates

embeddings:
  text: {name: learned, width: 96}
encoder: {width: 96, layers: 2, heads: 4}
decoder:
  width: 128
  score: {name: additive}
