# @package _global_
# A recurrent encoder and decoder. At each step the decoder attends over all of the encoder's states.
defaults:
  - override /cell: lstm
  - override /score: scaled_dot
  - override /encoder: recurrent
  - override /decoder: recurrent
  - override /data: dates

embeddings:
  text: {name: learned, width: 128, scale: true}
encoder:
  width: 128
  bidirectional: true
decoder:
  width: 128
optimizer:
  lr: 6e-3
