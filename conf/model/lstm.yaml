# @package _global_
# An embedding, one LSTM layer and a head. An image is read row by row.
defaults:
  - override /cell: lstm
  - override /encoder: recurrent
  - override /data: recall

embeddings:
  text: {name: learned, width: 64, dropout: 0.2}
  image: {name: rows}
encoder:
  width: 128
