# @package _global_
# Entities in Chinese résumés, by a bidirectional LSTM and a CRF over characters. Nothing is pre-trained.
defaults:
  - override /data: resume_ner
  - override /model: bidirectional_rnn
  - override /tokenizer: word  # Each word of this data is one character.
  - override /head: crf

data: {batch_size: 32}
tokenizer: {vocab_size: null, min_count: 2}
embedding: {width: 128, dropout: 0.4, token_dropout: 0.1, init_std: 0.1}
encoder: {width: 128}
head: {dropout: 0.4}
optimizer: {lr: 1e-2, weight_decay: 0.1}
trainer: {max_epochs: 20}
patience: null
