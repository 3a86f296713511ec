# @package _global_
# A good German to English translator soon: a small Transformer with rotary positions and SwiGLU, trained by Muon.
defaults:
  - override /data: multi30k
  - override /model: transformer
  - override /positions: rotary
  - override /mlp: swiglu
  - override /optimizer: muon

tokenizer: {vocab_size: 4000}
# So short a run sees few sentences twice, and dropout would only slow it.
embedding: {width: 128, dropout: 0.0}
encoder: {width: 128, layers: 2, feed_forward: 192, dropout: 0.0}
decoder: {width: 128, layers: 1, feed_forward: 192, dropout: 0.0}
optimizer: {lr: 8e-3, weight_decay: 0.05, iterations: 4}
schedule: {warmup: 0.05}
trainer: {max_steps: 1000, check_val_every_n_epoch: 2}
