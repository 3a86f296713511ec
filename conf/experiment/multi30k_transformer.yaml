# @package _global_
# German to English with a small Transformer. 29,000 captions need fewer weights, and more weight decay, than usual.
defaults:
  - override /data: multi30k
  - override /model: transformer
  - override /positions: rotary
  - override /mlp: swiglu

data: {batch_tokens: 2048}
tokenizer: {vocab_size: 5000}
embedding: {width: 192}
encoder: {width: 192, layers: 3, feed_forward: 384}
decoder: {width: 192, layers: 2, feed_forward: 384}
optimizer: {lr: 6e-3, weight_decay: 0.3, iterations: 4}
schedule: {warmup: 0.05}
trainer: {max_epochs: 10, check_val_every_n_epoch: 5}
