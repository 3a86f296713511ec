task:
  name: regress
data:
  name: survey
  train: null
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
  label: spend
  labels: null
  label_separator: null
  text: null
  sentence: null
  group: null
  numeric:
  - age
  - visits
  categorical:
  - country
  - plan
  columns: null
  delimiter: null
  quoted: null
  decimal: null
  examples: 75
embedding:
  name: columns
  categories: one_hot
  width: 8
  waves: 16
  bins: 0
  dropout: 0.0
encoder:
  name: feed_forward
  width: 8
  layers: 2
  dropout: 0.1
head:
  name: pooled
  pooling: summary
  hidden: null
  activation: tanh
  dropout: 0.1
optimizer:
  name: adamw
  lr: 0.003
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
  max_steps: 6
  max_time: null
  min_epochs: null
  min_steps: null
  accelerator: cpu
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
  num_workers: 0
  logger: false
  enable_checkpointing: true
  enable_progress_bar: true
seed: 1
run_dir: regress
data_dir: data
init: null
lora: null
freeze: null
plugins: null
callbacks: null
logger: tensorboard
monitor: null
patience: null
planned_steps: 600
checkpoint_minutes: 5.0
compile: false
fast: true
threads: null
