task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
  temperature_scaling: false
data:
  name: shapes
  train: null
  val: null
  test: null
  val_share: 0.15
  test_share: 0.2
  folds: null
  fold: null
  group_repeats: true
  limit: null
  label_map: null
  only_labels: null
  batch_size: 7
  folder: null
  download: null
  size: null
  channels: null
  crop: 2
  flip: true
  ignore: null
  examples: 75
embedding:
  name: convolutional
  width: 4
  stages: 2
  blocks: 1
  widths: null
  bottleneck: false
  stem: small
  positions: auto
encoder:
  name: feed_forward
  width: 128
  layers: 0
  dropout: 0.1
head:
  name: pooled
  pooling: summary
  hidden: null
  activation: tanh
  dropout: 0.1
