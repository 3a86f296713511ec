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
  name: patches
  width: 8
  patch: 4
  stride: null
  class_token: true
  dropout: 0.0
encoder:
  name: transformer
  score:
    name: scaled_dot
  width: 8
  layers: 1
  heads: 2
  feed_forward: 8
  activation: gelu
  norm: before
  norm_eps: 1.0e-05
  dropout: 0.0
  attention_dropout: 0.0
  causal: false
  summary: first
head:
  name: pooled
  pooling: first
  hidden: null
  activation: tanh
  dropout: 0.0
