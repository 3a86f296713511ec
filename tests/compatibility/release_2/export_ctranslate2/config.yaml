task:
  name: translate
  vocabulary: joint
  label_smoothing: 0.1
  beam: 1
  length_penalty: 1.0
  bleu_tokenizer: null
data:
  name: pairs
  train: pairs.tsv
  val: null
  test: null
  val_share: 0.15
  test_share: 0.2
  folds: null
  fold: null
  group_repeats: true
  limit: null
  label_map: null
  only_labels: null
  batch_size: 7
  folder: null
  download: null
  encoding: null
  max_length: 128
  keep: head
  fixed_length: false
  batch_tokens: null
  source: 0
  target: 1
  quoted: null
  header: null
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
    name: layer
  positions: null
  score:
    name: scaled_dot
  width: 8
  layers: 1
  heads: 4
  head_width: null
  feed_forward: null
  activation: relu
  bias: true
  norm: before
  norm_eps: 1.0e-05
  dropout: 0.1
  attention_dropout: 0.0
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
  scale: false
  bias: true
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
    name: layer
  positions: null
  score:
    name: scaled_dot
  width: 8
  layers: 1
  heads: 4
  head_width: null
  feed_forward: null
  activation: relu
  bias: true
  norm: before
  norm_eps: 1.0e-05
  dropout: 0.1
  attention_dropout: 0.0
  checkpoint_activations: false
