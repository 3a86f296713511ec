# @package _global_
# Census columns into a feed-forward network. Sines of each number let it find sharp thresholds.
defaults:
  - override /data: adult
  - override /model: features

embedding: {waves: 16}
trainer: {max_epochs: 8}
