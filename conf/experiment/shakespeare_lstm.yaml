# @package _global_
# A good model of Shakespeare for a CPU: one wide LSTM over characters, which carries its state between windows.
defaults:
  - override /data: shakespeare
  - override /model: lstm

data: {max_length: 64, batch_size: 32, val_share: 0.02, test_share: 0.1}
embedding: {width: 64, dropout: 0.05, init_std: 0.5}
encoder: {width: 512}
head: {tie: false, dropout: 0.3}
optimizer: {lr: 6e-3, weight_decay: 0.3}
schedule: {warmup: 0.03}
trainer: {max_epochs: 16}
