# @package _global_
# Census columns into a small feed-forward network. Each number's bin lets it find the jumps that trees find.
defaults:
  - override /data: adult
  - override /model: features

embedding: {bins: 1, waves: 0}
encoder: {width: 64, layers: 1, dropout: 0.3}
trainer: {max_epochs: 8}
