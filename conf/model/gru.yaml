# @package _global_
# An embedding, one GRU layer and a head.
defaults:
  - lstm
  - override /cell: gru
