# @package _global_
# A character Transformer of 4 blocks, 4 heads and width 128: 2,000 steps of 12 windows of 64 characters.
defaults:
  - override /data: shakespeare
  - override /model: transformer_lm
  - override /optimizer: muon

data: {max_length: 64, batch_size: 12, val_share: 0.02, test_share: 0.1}
optimizer: {lr: 6e-3}
trainer: {max_steps: 2000}
