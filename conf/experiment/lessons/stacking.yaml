# @package _global_
# Do more recurrent layers help, at the same size, once there is enough data? It downloads Fashion-MNIST.
defaults:
  - override /data: fashion_mnist
  - override /model: lstm
  - override /hydra/sweeper: fair

data: {batch_size: 32, val_share: 0.03}
parameters: 30k
trainer: {max_steps: 600, check_val_every_n_epoch: null, val_check_interval: 200}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      encoder.layers: 1,3
      data.limit: 300,19200
