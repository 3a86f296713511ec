# @package _global_
# Filters over five neighbouring tokens, and each filter's maximum over the text: a strong baseline for labels.
defaults:
  - override /encoder: convolutional
  - override /optimizer: adam
  - override /data: recall

embeddings:
  text: {name: learned, width: 64, dropout: 0.1, token_dropout: 0.2}
  image: {name: rows}
encoder:
  width: 128
  window: 5
# Adam adds this penalty to the gradient before scaling it, so the vectors of rare words shrink the most.
optimizer:
  weight_decay: 1e-4
