# @package _global_
# Parts of speech from characters, so that an unseen word still shows its capital and its ending.
defaults:
  - override /data: partut
  - override /model: bidirectional_rnn
  - override /tokenizer: char

data: {max_length: 512, batch_size: 16}
embedding: {width: 32, dropout: 0.05, token_dropout: 0.0, init_std: 0.5}
encoder: {width: 64, layers: 2, dropout: 0.2}
head: {dropout: 0.2}
optimizer: {lr: 1e-2, weight_decay: 0.1}
trainer: {max_epochs: 20}
