task:
  name: loud
data:
  name: counting
  train: null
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
tokenizer:
  name: spaces
  vocab_size: null
  min_count: 1
  unknown: keep
  lowercase: null
  strip_html: false
  strip_punctuation: false
  stop_words: null
  spelling: false
embedding:
  name: table
  width: 4
encoder:
  name: one_look
  score:
    name: cosine
head:
  name: summed
