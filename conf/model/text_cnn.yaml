# @package _global_
# Filters over three neighbouring tokens, and each filter's maximum over the text: a fast baseline for labels.
defaults:
  - override /encoder: convolutional
  - override /data: recall

embeddings:
  text: {name: learned, width: 64, dropout: 0.2, token_dropout: 0.1}
  image: {name: rows}
encoder:
  width: 128
