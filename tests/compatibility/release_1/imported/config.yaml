task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
data:
  name: table
  train: null
  val: null
  test: null
  val_share: 0.1
  test_share: 0.0
  limit: null
  label_map: null
  only_labels: null
  batch_size: 32
  folder: null
  download: null
  encoding: null
  max_length: 12
  keep: head
  fixed_length: false
  batch_tokens: null
  label: label
  text: text
  numeric: null
  categorical: null
  columns: null
  delimiter: null
  quoted: null
  decimal: null
tokenizer:
  name: published
embedding:
  name: learned
  width: 4
  positions: learned
  scale: null
  spread: null
  segments: true
  norm_eps: 1.0e-12
  dropout: 0.1
  token_dropout: 0.0
  vectors: null
  freeze: false
encoder:
  name: transformer
  score:
    name: scaled_dot
  width: 4
  layers: 1
  heads: 2
  feed_forward: 6
  activation: gelu
  norm: after
  norm_eps: 1.0e-12
  dropout: 0.1
  attention_dropout: 0.1
  causal: false
  summary: first
head:
  name: pooled
  pooling: first
  hidden: 4
  activation: tanh
  dropout: 0.1
