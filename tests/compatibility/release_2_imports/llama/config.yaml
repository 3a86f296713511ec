task:
  name: language_model
  carry_state: true
data:
  name: corpus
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
  max_length: 32
  keep: head
  fixed_length: false
  batch_tokens: null
  documents: blank_line
tokenizer:
  name: published
embedding:
  name: learned
  width: 8
  positions: auto
  scale: false
  init_std: null
  segments: false
  norm_eps: null
  dropout: 0.0
  token_dropout: 0.0
  vectors: null
  freeze: false
encoder:
  name: transformer
  mixers:
  - name: attention
    key_heads: 2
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
    name: swiglu
    bias: false
  normalization:
    name: rms
  positions:
    name: rotary
    base: 10000.0
    share: 1.0
  score:
    name: scaled_dot
  width: 8
  layers: 1
  heads: 2
  head_width: 4
  feed_forward: 12
  activation: relu
  bias: false
  norm: before
  norm_eps: 1.0e-06
  dropout: 0.0
  attention_dropout: 0.0
  checkpoint_activations: false
  causal: true
  summary: null
  unit_summary: false
head:
  name: token
  tie: false
  transform: null
  norm_eps: 1.0e-05
  dropout: 0.0
  scale: false
  bias: false
