task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
data:
  name: recall
  train: null
  val: null
  test: null
  val_share: 0.1
  test_share: 0.1
  limit: null
  label_map: null
  only_labels: null
  batch_size: 32
  folder: null
  download: null
  encoding: null
  max_length: 1024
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
  distance: 10
  classes: 4
  examples: 100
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
  spread: null
  segments: false
  norm_eps: null
  dropout: 0.1
  token_dropout: 0.2
  vectors: null
  freeze: false
encoder:
  name: convolutional
  width: 4
  window: 5
  layers: 1
  dropout: 0.1
head:
  name: pooled
  pooling: attention
  hidden: null
  activation: tanh
  dropout: 0.1
