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
  val_share: 0.1
  test_share: 0.0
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
  max_length: 24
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
  name: wordpiece
  vocab_size: 60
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
  init_std: null
  segments: true
  norm_eps: 1.0e-12
  dropout: 0.1
  token_dropout: 0.0
  vectors: null
  freeze: false
encoder:
  name: transformer
  mixers:
  - name: attention
    key_heads: null
    window: null
    qk_norm: false
    heads: null
    head_width: null
    score: null
    positions: null
    causal: null
    attention_dropout: null
    bias: null
    norm_eps: null
  mlp:
    name: dense
    activation: null
    bias: null
  normalization:
    name: layer
  positions: null
  score:
    name: scaled_dot
  width: 8
  layers: 1
  heads: 2
  head_width: null
  feed_forward: null
  activation: gelu
  bias: true
  norm: after
  norm_eps: 1.0e-12
  dropout: 0.1
  attention_dropout: 0.0
  checkpoint_activations: false
  causal: false
  summary: first
  unit_summary: false
head:
  name: pooled
  pooling: first
  hidden: 128
  activation: tanh
  dropout: 0.1
