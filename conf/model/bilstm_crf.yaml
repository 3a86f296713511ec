# @package _global_
# A tagger: tokens with their spelling and their neighbours, an LSTM in each direction, and a CRF (Lample et al., 2016).
defaults:
  - lstm
  - override /data: parity

embeddings:
  text: {name: bigrams, dropout: 0.6}
encoder: {width: 96, bidirectional: true}
heads:
  token: {name: crf, dropout: 0.5}
optimizer: {lr: 1e-2, weight_decay: 0.1}
patience: null  # With so much dropout, most of the gain comes as the rate falls.
