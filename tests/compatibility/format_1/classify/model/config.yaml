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
  batch_size: 8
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
  examples: 60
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
  width: 8
  positions: auto
  scale: null
  spread: null
  segments: false
  norm_eps: null
  dropout: 0.2
  token_dropout: 0.0
  vectors: null
  freeze: false
encoder:
  name: recurrent
  cell:
    name: peephole
    forget_bias: 1.0
  width: 8
  layers: 1
  bidirectional: true
  dropout: 0.1
head:
  name: pooled
  pooling: attention
  hidden: null
  activation: tanh
  dropout: 0.1
