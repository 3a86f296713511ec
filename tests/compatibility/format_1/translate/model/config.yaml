task:
  name: translate
  vocabulary: joint
  label_smoothing: 0.1
  beam: 5
  length_penalty: 1.0
  bleu_tokenizer: null
data:
  name: dates
  train: null
  val: null
  test: null
  val_share: 0.05
  test_share: 0.05
  limit: null
  label_map: null
  only_labels: null
  batch_size: 8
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
  examples: 60
tokenizer:
  name: bpe
  vocab_size: 90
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
  scale: true
  spread: null
  segments: false
  norm_eps: null
  dropout: 0.1
  token_dropout: 0.0
  vectors: null
  freeze: false
encoder:
  name: recurrent
  cell:
    name: gru
    reset: after
    update_bias: 1.0
  width: 8
  layers: 1
  bidirectional: true
  dropout: 0.1
head:
  name: token
  tie: true
  transform: null
  norm_eps: 1.0e-05
  dropout: 0.0
decoder:
  name: recurrent
  cell:
    name: gru
    reset: after
    update_bias: 1.0
  score:
    name: additive
  width: 8
  layers: 1
  dropout: 0.1
  query: new
  feed_context: true
  feed_summary: false
  projections: null
  heads: 1
