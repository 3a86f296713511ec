# @package _global_
# Does pre-training help most when labels are few? It downloads SST-2 and a small BERT.
defaults:
  - override /data: sst2
  - override /model: bert
  - override /hydra/sweeper: fair

trainer: {max_steps: 150, check_val_every_n_epoch: null, val_check_interval: 50}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      init: null,google/bert_uncased_L-2_H-128_A-2
      data.limit: 100,700,4800
