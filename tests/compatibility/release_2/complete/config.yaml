task:
  name: complete
  label_smoothing: 0.1
  beam: 1
  length_penalty: 1.0
  bleu_tokenizer: null
data:
  name: pairs
  train: pairs.tsv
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
  max_length: 128
  keep: head
  fixed_length: false
  batch_tokens: null
  source: 0
  target: 1
  quoted: null
  header: null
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
  init_std: 0.1
  segments: false
  norm_eps: null
  dropout: 0.0
  token_dropout: 0.0
  vectors: null
  freeze: false
score:
  name: scaled_dot
mixer:
  name: attention
  key_heads: 2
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
  name: swiglu
  bias: null
normalization:
  name: rms
positions:
  name: rotary
  base: 10000.0
  share: 1.0
encoder:
  name: stack
  mixers:
  - name: attention
    key_heads: 2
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
    name: swiglu
    bias: null
  normalization:
    name: rms
  positions:
    name: rotary
    base: 10000.0
    share: 1.0
  score:
    name: scaled_dot
  width: 8
  layers: 1
  heads: 2
  head_width: null
  feed_forward: null
  activation: relu
  bias: false
  norm: before
  norm_eps: 1.0e-05
  dropout: 0.0
  attention_dropout: 0.0
  checkpoint_activations: false
  causal: true
  summary: null
  unit_summary: false
head:
  name: token
  tie: true
  transform: null
  norm_eps: 1.0e-05
  dropout: 0.0
  scale: false
  bias: false
optimizer:
  name: adamw
  lr: 0.006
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
run_dir: complete
data_dir: data
init: null
lora: null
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
