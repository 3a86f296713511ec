task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
  temperature_scaling: false
data:
  name: series
  train: waves.csv
  val: null
  test: null
  val_share: 0.1
  test_share: 0.0
  folds: null
  fold: null
  group_repeats: true
  limit: null
  label_map: null
  only_labels: null
  batch_size: 32
  folder: null
  download: null
  time: null
  target: level
  past: null
  known: null
  id: id
  label: label
  horizon: null
  lookback: null
  season: null
  calendar: true
  steps: null
  frequency: null
  repeats: null
  day_first: null
  time_format: null
  columns: null
  encoding: null
  delimiter: null
  quoted: null
  decimal: null
embedding:
  name: steps
  width: 32
  patch: null
  stride: null
  positions: auto
  dropout: 0.0
encoder:
  name: recurrent
  cell:
    name: gru
    reset: after
    update_bias: 1.0
    initialization: orthogonal
  width: 4
  layers: 1
  bidirectional: false
  dropout: 0.1
head:
  name: pooled
  pooling: summary
  hidden: null
  activation: tanh
  dropout: 0.1
