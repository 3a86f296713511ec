# @package _global_
# An embedding, one LSTM layer whose gates also see the memory, and a head.
defaults:
  - lstm
  - override /cell: peephole
