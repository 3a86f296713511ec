# @package _global_
# A recurrence whose state attends over all states so far; that context stands in for it in the next update.
defaults:
  - lstm
  - override /encoder: self_attention_rnn
  - override /score: scaled_dot

encoder:
  width: 64
