# @package _global_
# The best model of Shakespeare here: a narrow, deep Llama with strong weight decay. It wants a GPU.
defaults:
  - override /data: shakespeare
  - override /model: llama

data: {max_length: 512, batch_size: 12, val_share: 0.02, test_share: 0.1}
embedding: {width: 128, dropout: 0.05}
encoder: {width: 128, layers: 6, dropout: 0.1, attention_dropout: 0.1}
optimizer: {lr: 1e-2, weight_decay: 0.8}
schedule: {warmup: 0.03}
trainer: {max_epochs: 24, check_val_every_n_epoch: 4}
patience: null  # Most of the gain comes as the rate falls.
