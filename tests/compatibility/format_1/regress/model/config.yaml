task:
  name: regress
data:
  name: survey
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
  max_length: 256
  keep: head
  fixed_length: false
  batch_tokens: null
  label: spend
  text: comment
  numeric:
  - age
  - visits
  categorical:
  - country
  - plan
  columns: null
  delimiter: null
  quoted: null
  decimal: null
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
columns:
  name: columns
  categories: one_hot
  width: 8
  waves: 0
  dropout: 0.0
encoder:
  name: recurrent
  cell:
    name: lstm
    forget_bias: 1.0
  width: 8
  layers: 1
  bidirectional: false
  dropout: 0.1
head:
  name: pooled
  pooling: summary
  hidden: null
  activation: tanh
  dropout: 0.1
