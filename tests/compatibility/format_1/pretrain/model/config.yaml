task:
  name: pretrain
  mask_rate: 0.15
  next_sentence: false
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
  max_length: 24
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
  name: wordpiece
  vocab_size: 8000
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
  width: 8
  layers: 1
  heads: 2
  feed_forward: 8
  activation: gelu
  norm: after
  norm_eps: 1.0e-12
  dropout: 0.1
  attention_dropout: 0.0
  causal: false
  summary: first
head:
  name: token
  tie: true
  transform: gelu
  norm_eps: 1.0e-12
  dropout: 0.0
