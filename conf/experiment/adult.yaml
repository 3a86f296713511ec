# @package _global_
# Census columns into a feed-forward network.
defaults:
  - override /data: adult
  - override /model: features

trainer: {max_epochs: 8}
