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
cell:
  name: gru
  reset: after
  update_bias: 1.0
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
score:
  name: additive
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
optimizer:
  name: adamw
  lr: 0.03
  weight_decay: 0.01
  betas:
  - 0.9
  - 0.98
  eps: 1.0e-08
schedule:
  name: linear
  warmup: 0.1
  floor: 0.0
trainer:
  max_epochs: null
  max_steps: 20
  max_time: null
  min_epochs: null
  min_steps: null
  accelerator: auto
  devices: 1
  num_nodes: 1
  precision: 32-true
  accumulate_grad_batches: 1
  gradient_clip_val: 1.0
  gradient_clip_algorithm: norm
  val_check_interval: null
  check_val_every_n_epoch: 1
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  overfit_batches: 0
  fast_dev_run: false
  num_sanity_val_steps: 0
  log_every_n_steps: 20
  logger: false
  enable_checkpointing: true
  enable_progress_bar: true
seed: 1
run_dir: translate
data_dir: data
init: null
freeze: null
plugins: null
monitor: null
patience: 10
planned_steps: 450
checkpoint_minutes: 5.0
compile: false
threads: null
