# @package _global_
# The rate of seq2seq_attention on this data, so that the two compare fairly. Without attention it takes
# about planned_steps=3000 to get the dates right.
optimizer: {lr: 2.5e-3}
