# @package _global_
# Parts of speech from small pieces of words, so that an unseen word still shows its ending.
defaults:
  - override /data: partut
  - override /model: bidirectional_rnn

tokenizer: {vocab_size: 700}
embedding: {dropout: 0.3}
head: {dropout: 0.3}
optimizer: {lr: 1e-2}
trainer: {max_epochs: 20}
