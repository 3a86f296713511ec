task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
data:
  name: shapes
  train: null
  val: null
  test: null
  val_share: 0.1
  test_share: 0.1
  limit: null
  label_map: null
  only_labels: null
  batch_size: 8
  folder: null
  download: null
  size: null
  channels: null
  crop: 0
  flip: true
  ignore: null
  examples: 60
embedding:
  name: convolutional
  width: 2
  stages: 2
  blocks: 1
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
