task:
  name: translate
  vocabulary: joint
  label_smoothing: 0.1
  beam: 1
  length_penalty: 1.0
  bleu_tokenizer: null
data:
  name: pairs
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
  source: 0
  target: 1
  quoted: null
  header: null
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
    name: rms
  positions:
    name: relative
    buckets: 32
    max_distance: 128
  score:
    name: dot
  width: 8
  layers: 1
  heads: 2
  head_width: 4
  feed_forward: 12
  activation: relu
  bias: false
  norm: before
  norm_eps: 1.0e-06
  dropout: 0.1
  attention_dropout: 0.1
  checkpoint_activations: false
  causal: false
  summary: null
  unit_summary: false
head:
  name: token
  tie: true
  transform: null
  norm_eps: 1.0e-05
  dropout: 0.0
  scale: true
  bias: false
decoder:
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
    name: rms
  positions:
    name: relative
    buckets: 32
    max_distance: 128
  score:
    name: dot
  width: 8
  layers: 1
  heads: 2
  head_width: 4
  feed_forward: 12
  activation: relu
  bias: false
  norm: before
  norm_eps: 1.0e-06
  dropout: 0.1
  attention_dropout: 0.1
  checkpoint_activations: false
