# @package _global_
# Does a simple RNN lose what lies far back, where gates or self-attention keep it?
defaults:
  - override /data: recall
  - override /model: lstm
  - override /hydra/sweeper: fair

parameters: 4k
trainer: {max_steps: 300, check_val_every_n_epoch: null, val_check_interval: 100}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    paired: [model, cell]
    params:
      model: simple_rnn,lstm,gru,self_attention_rnn,self_attention_rnn
      cell: simple,lstm,gru,simple,lstm
      data.distance: 4,12,32
