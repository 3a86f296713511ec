task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
data:
  name: shapes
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
  size: null
  channels: null
  crop: 0
  flip: true
  ignore: null
  examples: 60
embedding:
  name: patches
  width: 8
  patch: 4
  stride: null
  class_token: true
  dropout: 0.0
score:
  name: scaled_dot
encoder:
  name: transformer
  score:
    name: scaled_dot
  width: 8
  layers: 1
  heads: 2
  feed_forward: 8
  activation: gelu
  norm: before
  norm_eps: 1.0e-05
  dropout: 0.0
  attention_dropout: 0.0
  causal: false
  summary: first
head:
  name: pooled
  pooling: first
  hidden: null
  activation: tanh
  dropout: 0.0
optimizer:
  name: adamw
  lr: 0.03
  weight_decay: 0.05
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
run_dir: vit
data_dir: data
init: null
freeze: null
plugins: null
monitor: null
patience: 10
planned_steps: null
checkpoint_minutes: 5.0
compile: false
threads: null
