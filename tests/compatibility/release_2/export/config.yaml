task:
  name: tag
data:
  name: conll
  train: entities.conll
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
  max_length: 256
  keep: head
  fixed_length: false
  batch_tokens: null
  word: null
  tag: null
tokenizer:
  name: word
  vocab_size: 2000
  min_count: 1
  unknown: keep
  lowercase: false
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
  dropout: 0.2
  token_dropout: 0.0
  vectors: null
  freeze: false
encoder:
  name: recurrent
  cell:
    name: gru
    reset: after
    update_bias: 1.0
    initialization: orthogonal
  width: 8
  layers: 1
  bidirectional: false
  dropout: 0.1
head:
  name: crf
  dropout: 0.0
