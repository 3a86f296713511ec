task:
  name: classify
  class_weights: null
  label_smoothing: 0.0
  temperature_scaling: false
data:
  name: table
  train: labels.csv
  val: null
  test: null
  val_share: 0.1
  test_share: 0.0
  folds: null
  fold: null
  group_repeats: true
  limit: null
  label_map: null
  only_labels: null
  batch_size: 32
  folder: null
  download: null
  encoding: null
  max_length: 24
  keep: head
  fixed_length: false
  batch_tokens: null
  label: label
  labels: null
  label_separator: null
  text: text
  sentence: null
  group: null
  numeric: null
  categorical: null
  columns: null
  delimiter: null
  quoted: null
  decimal: null
tokenizer:
  name: wordpiece
  vocab_size: 60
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
  positions: learned
  scale: null
  init_std: null
  segments: true
  norm_eps: 1.0e-12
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
  heads: 2
  head_width: null
  feed_forward: null
  activation: gelu
  bias: true
  norm: after
  norm_eps: 1.0e-12
  dropout: 0.1
  attention_dropout: 0.0
  checkpoint_activations: false
  causal: false
  summary: first
  unit_summary: false
head:
  name: pooled
  pooling: first
  hidden: 128
  activation: tanh
  dropout: 0.1
optimizer:
  name: adamw
  lr: 0.005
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
run_dir: lora
data_dir: data
init: pretrain
lora:
  rank: 2
freeze: null
plugins: null
callbacks: null
logger: tensorboard
monitor: null
patience: null
planned_steps: null
checkpoint_minutes: 5.0
compile: false
fast: true
threads: null
