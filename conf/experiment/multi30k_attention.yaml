# @package _global_
# German to English with a bidirectional LSTM encoder, and an LSTM decoder that attends.
defaults:
  - override /data: multi30k
  - override /model: seq2seq_attention
  - override /optimizer: muon

tokenizer: {vocab_size: 4000}
optimizer: {weight_decay: 0.05}
trainer: {max_epochs: 4, check_val_every_n_epoch: 2}
