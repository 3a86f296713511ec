# @package _global_
# German to English with a bidirectional LSTM encoder, and an LSTM decoder that attends.
defaults:
  - override /data: multi30k
  - override /model: seq2seq_attention

tokenizer: {vocab_size: 6000}
embedding: {width: 192, dropout: 0.2}
encoder: {width: 128}
decoder: {width: 192, dropout: 0.2}
optimizer: {lr: 6e-3, weight_decay: 0.05}
trainer: {max_epochs: 6, check_val_every_n_epoch: 2}
