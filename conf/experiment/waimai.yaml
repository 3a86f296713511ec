# @package _global_
# Chinese takeaway reviews, read character by character in both directions.
defaults:
  - override /data: waimai
  - override /model: bidirectional_rnn
  - override /tokenizer: char

embedding: {dropout: 0.3}
trainer: {max_epochs: 5}
