task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
  temperature_scaling: false
data:
  name: table
  train: labels.csv
  val: null
  test: null
  val_share: 0.3
  test_share: 0.2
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
  label: label
  labels: null
  label_separator: null
  text: text
  sentence: null
  group: null
  numeric: null
  categorical: null
  columns: null
  delimiter: null
  quoted: null
  decimal: null
tokenizer:
  name: word
  vocab_size: 20000
  min_count: 1
  unknown: keep
  lowercase: null
  strip_html: false
  strip_punctuation: false
  stop_words: null
  spelling: false
embedding:
  name: learned
  width: 4
  positions: auto
  scale: null
  init_std: null
  segments: false
  norm_eps: null
  dropout: 0.2
  token_dropout: 0.0
  vectors: null
  freeze: false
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
