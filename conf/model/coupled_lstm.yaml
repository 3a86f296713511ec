# @package _global_
# An embedding, one LSTM layer whose input gate is one minus its forget gate, and a head.
defaults:
  - lstm
  - override /cell: coupled
