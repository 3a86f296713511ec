task:
  name: translate
  vocabulary: joint
  label_smoothing: 0.0
  beam: 5
  length_penalty: 1.0
  bleu_tokenizer: null
data:
  name: dates
  train: null
  val: null
  test: null
  val_share: 0.03
  test_share: 0.03
  limit: null
  label_map: null
  only_labels: null
  batch_size: 24
  folder: null
  download: null
  encoding: null
  max_length: 48
  keep: head
  fixed_length: false
  batch_tokens: null
  source: 0
  target: 1
  quoted: null
  header: null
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
  positions: auto
  scale: true
  spread: 0.05
  segments: false
  norm_eps: null
  dropout: 0.0
  token_dropout: 0.0
  vectors: null
  freeze: false
encoder:
  name: recurrent
  cell:
    name: leaky
    leak: 0.5
  width: 4
  layers: 1
  bidirectional: true
  dropout: 0.0
head:
  name: token
  tie: true
  transform: null
  norm_eps: 1.0e-05
  dropout: 0.0
decoder:
  name: looking
