task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
data:
  name: recall
  train: null
  val: null
  test: null
  val_share: 0.1
  test_share: 0.1
  limit: null
  label_map: null
  only_labels: null
  batch_size: 8
  folder: null
  download: null
  encoding: null
  max_length: 1024
  keep: head
  fixed_length: false
  batch_tokens: null
  label: label
  text: text
  numeric: null
  categorical: null
  columns: null
  delimiter: null
  quoted: null
  decimal: null
  distance: 10
  classes: 4
  examples: 60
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
  spread: null
  segments: false
  norm_eps: null
  dropout: 0.2
  token_dropout: 0.0
  vectors: null
  freeze: false
cell:
  name: peephole
  forget_bias: 1.0
encoder:
  name: recurrent
  cell:
    name: peephole
    forget_bias: 1.0
  width: 8
  layers: 1
  bidirectional: true
  dropout: 0.1
head:
  name: pooled
  pooling: attention
  hidden: null
  activation: tanh
  dropout: 0.1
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
run_dir: classify
data_dir: data
init: null
freeze: null
plugins: null
monitor: null
patience: 10
planned_steps: 600
checkpoint_minutes: 5.0
compile: false
threads: null
