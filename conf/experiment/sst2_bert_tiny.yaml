# @package _global_
# The smallest published BERT, fine-tuned on sentiment.
defaults:
  - override /data: sst2
  - override /model: bert

init: google/bert_uncased_L-2_H-128_A-2
optimizer: {lr: 3e-4}
trainer: {max_epochs: 1, val_check_interval: 0.25}
