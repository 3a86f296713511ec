task:
  name: count
data:
  name: survey
  train: null
  val: null
  test: null
  val_share: 0.1
  test_share: 0.1
  folds: null
  fold: null
  group_repeats: true
  limit: null
  label_map: null
  only_labels: null
  batch_size: 32
  folder: null
  download: null
  encoding: null
  max_length: 256
  keep: head
  fixed_length: false
  batch_tokens: null
  label: visits
  labels: null
  label_separator: null
  text: null
  sentence: null
  group: null
  numeric: age
  categorical:
  - country
  - plan
  columns: null
  delimiter: null
  quoted: null
  decimal: null
  examples: 75
embedding:
  name: columns
  categories: one_hot
  width: 8
  waves: 16
  bins: 0
  dropout: 0.0
encoder:
  name: feed_forward
  width: 4
  layers: 2
  dropout: 0.1
head:
  name: pooled
  pooling: summary
  hidden: null
  activation: tanh
  dropout: 0.1
