# @package _global_
# A fair model of Shakespeare soon: one small LSTM over characters, trained by Muon for less than an epoch.
defaults:
  - override /data: shakespeare
  - override /model: lstm
  - override /optimizer: muon

data: {max_length: 64, batch_size: 16, val_share: 0.02, test_share: 0.1}
embedding: {dropout: 0.0, init_std: 0.5}
encoder: {width: 192}
head: {tie: false, dropout: 0.0}
optimizer: {lr: 1.5e-2}
trainer: {max_steps: 800}
