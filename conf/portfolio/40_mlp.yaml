# One small hidden layer over the whole window, beside a linear forecast.
inputs: [series]
targets: [future]
overrides:
  - model=linear
  - embedding.patch=all
  - encoder.layers=1
  - encoder.width=64
  - head.shortcut=true
  - task.error=absolute
  - data.batch_size=128
  - planned_steps=2000
