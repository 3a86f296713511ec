task:
  name: tag
data:
  name: conll
  train: characters.bmes
  val: null
  test: null
  val_share: 0.1
  test_share: 0.0
  limit: null
  label_map: null
  only_labels: null
  batch_size: 32
  folder: null
  download: null
  encoding: null
  max_length: 256
  keep: head
  fixed_length: false
  batch_tokens: null
  tag: null
tokenizer:
  name: bpe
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
  width: 4
  positions: auto
  scale: null
  spread: null
  segments: false
  norm_eps: null
  dropout: 0.2
  token_dropout: 0.1
  vectors: null
  freeze: false
encoder:
  name: recurrent
  cell:
    name: lstm
    forget_bias: 1.0
  width: 4
  layers: 1
  bidirectional: true
  dropout: 0.1
head:
  name: token
  tie: true
  transform: null
  norm_eps: 1.0e-05
  dropout: 0.0
