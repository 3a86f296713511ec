# @package _global_
# Does a translator without attention fall off on long sentences? Here it has only to copy them.
defaults:
  - override /data: copy
  - override /model: seq2seq_attention
  - override /hydra/sweeper: fair

parameters: 60k
monitor: bleu
task: {beam: 1}
trainer: {max_steps: 400, check_val_every_n_epoch: null, val_check_interval: 200}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: seq2seq,seq2seq_attention
      data.length: 6,12,24
