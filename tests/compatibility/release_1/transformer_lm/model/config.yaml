task:
  name: language_model
  carry_state: true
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
  distance: 10
  classes: 4
  examples: 100
tokenizer:
  name: char
  vocab_size: null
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
  positions: learned
  scale: null
  spread: 0.1
  segments: false
  norm_eps: null
  dropout: 0.0
  token_dropout: 0.0
  vectors: null
  freeze: false
encoder:
  name: transformer
  score:
    name: scaled_dot
  width: 4
  layers: 2
  heads: 2
  feed_forward: 6
  activation: gelu
  norm: before
  norm_eps: 1.0e-05
  dropout: 0.0
  attention_dropout: 0.0
  causal: true
  summary: null
head:
  name: token
  tie: true
  transform: null
  norm_eps: 1.0e-05
  dropout: 0.0
