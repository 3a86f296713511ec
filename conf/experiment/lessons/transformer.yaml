# @package _global_
# Does attention alone match recurrence, and does it need positions and several heads?
defaults:
  - override /data: dates
  - override /model: transformer
  - override /optimizer: adamw  # The same for all contenders, as the precision is.
  - override /hydra/sweeper: fair

parameters: 120k
monitor: exact_match
encoder: {layers: 1}
decoder: {layers: 1}
task: {beam: 1}
trainer: {precision: 32-true, max_steps: 800, check_val_every_n_epoch: null, val_check_interval: 200}
patience: null

hydra:
  mode: MULTIRUN
  sweeper:
    paired: [model, embedding.positions, encoder.heads, decoder.heads]
    params:
      model: seq2seq_attention,transformer,transformer,transformer
      embedding.positions: auto,auto,none,auto
      encoder.heads: 4,4,4,1
      decoder.heads: 4,4,4,1
