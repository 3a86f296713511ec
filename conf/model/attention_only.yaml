# @package _global_
# No recurrence and no depth: one self-attention layer encodes; one masked and one attention layer decode.
defaults:
  - override /score: scaled_dot
  - override /encoder: transformer
  - override /decoder: transformer
  - override /data: dates

embeddings:
  text: {name: learned, width: 128, positions: sinusoidal}
encoder: {width: 128, layers: 1, heads: 4, feed_forward: 0, norm: none}
decoder: {width: 128, layers: 1, heads: 4, feed_forward: 0, norm: none}
