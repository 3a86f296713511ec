# @package _global_
# Do more recurrent layers help, at the same size, once there is enough data?
defaults:
  - override /data: shapes
  - override /model: lstm
  - override /hydra/sweeper: fair

parameters: 30k
trainer: {max_steps: 600, check_val_every_n_epoch: null, val_check_interval: 200}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      encoder.layers: 1,3
      data.limit: 200,800,3200
