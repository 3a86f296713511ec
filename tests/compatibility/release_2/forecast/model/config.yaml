task:
  name: forecast
  error: squared
data:
  name: series
  train: sales.csv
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
  time: date
  target: sold
  past: null
  known: null
  id: null
  label: null
  horizon: 3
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
  width: null
  patch: 1
  stride: null
  positions: auto
  dropout: 0.0
encoder:
  name: feed_forward
  width: 128
  layers: 0
  dropout: 0.1
head:
  name: horizon
  pooling: flatten
  shortcut: false
  hidden: null
  dropout: 0.0
