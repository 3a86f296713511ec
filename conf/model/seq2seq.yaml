# @package _global_
# A recurrent encoder's final state starts a recurrent decoder, which sees nothing else of the source.
defaults:
  - seq2seq_attention

decoder:
  score: null
