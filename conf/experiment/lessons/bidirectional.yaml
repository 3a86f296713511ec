# @package _global_
# Does a tagger gain from reading both ways, at the same size?
defaults:
  - override /data: partut
  - override /model: lstm
  - override /hydra/sweeper: fair

parameters: 100k
trainer: {max_steps: 300, check_val_every_n_epoch: null, val_check_interval: 100}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      encoder.bidirectional: false,true
      data.limit: 100,400,1600
