# @package _global_
# Two independent recurrent passes, forward and backward, side by side. Any cell will do.
defaults:
  - lstm

encoder:
  bidirectional: true
