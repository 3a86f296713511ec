# @package _global_
# Does attention recall what a state of fixed size cannot, and what does that cost in a longer row?
defaults:
  - override /data: associations
  - override /model: stack
  - override /hydra/sweeper: fair

data: {symbols: 16, val_share: 0.02, test_share: 0.02}
embedding: {width: 32, init_std: 1, dropout: 0}
encoder:
  # The convolution puts each key beside its value, so that the second block has only to remember.
  mixers: [{name: convolution, window: 2}, attention]
  width: 32
  causal: true
  heads: 1
  feed_forward: 0
  dropout: 0
trainer: {max_steps: 800, check_val_every_n_epoch: null, val_check_interval: 400}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      encoder.mixers.1: attention,mamba,lstm
      data.pairs: 3,8
