task:
  name: regress
data:
  name: table
  train: null
  val: null
  test: null
  val_share: 0.1
  test_share: 0.0
  folds: null
  fold: null
  group_repeats: null
  limit: null
  label_map: null
  only_labels: null
  batch_size: 32
  folder: null
  download: null
  encoding: null
  max_length: 16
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
  name: published
embedding:
  name: learned
  width: 8
  positions: learned
  scale: false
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
  feed_forward: 12
  activation: gelu
  bias: true
  norm: after
  norm_eps: 1.0e-12
  dropout: 0.1
  attention_dropout: 0.1
  checkpoint_activations: false
  causal: false
  summary: first
  unit_summary: false
head:
  name: pooled
  pooling: first
  hidden: 8
  activation: tanh
  dropout: 0.1
