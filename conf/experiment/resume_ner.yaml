# @package _global_
# Entities in Chinese résumés, by a bidirectional LSTM and a CRF over characters and their pairs. Nothing is pre-trained.
defaults:
  - override /data: resume_ner
  - override /model: bilstm_crf
  - override /tokenizer: word  # Each word of this data is one character.
  - override /optimizer: muon

data: {batch_size: 32}
embedding: {width: 128, pair_width: 64, dropout: 0.5}
encoder: {width: 128}
optimizer: {weight_decay: 0.3}
trainer: {max_epochs: 20}
