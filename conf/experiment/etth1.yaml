# @package _global_
# Four days of a power transformer's loads and temperature, by one linear layer over the last two weeks.
defaults:
  - override /data: etth1
  - override /model: linear

data: {lookback: 336, calendar: false, batch_size: 64}
optimizer: {lr: 1e-3}
trainer: {max_epochs: 10}
