# @package _global_
# Does a ResNet lead a ViT of its size on little data, and does the gap close with more?
defaults:
  - override /data: shapes
  - override /model: vit
  - override /optimizer: adamw  # The same for all contenders, as the precision is.
  - override /hydra/sweeper: fair

parameters: 37k
trainer: {precision: 32-true, max_steps: 300, check_val_every_n_epoch: null, val_check_interval: 100}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: resnet,vit
      data.limit: 32,320,3200
