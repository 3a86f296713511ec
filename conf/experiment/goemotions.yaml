# @package _global_
# The emotions of Reddit comments with nothing pre-trained: filters over three words.
defaults:
  - override /data: goemotions
  - override /model: text_cnn

data: {batch_size: 128}
encoder: {window: 3}
optimizer: {lr: 5e-3}
trainer: {max_epochs: 4}
