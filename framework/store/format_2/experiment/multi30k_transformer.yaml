# @package _global_
# German to English with the laptop Transformer. 29,000 captions need more dropout, and fewer weights, than usual.
defaults:
  - override /data: multi30k
  - override /model: transformer

tokenizer: {vocab_size: 6000}
embedding: {dropout: 0.2}
encoder: {feed_forward: 512, dropout: 0.15}
decoder: {feed_forward: 512, dropout: 0.15}
optimizer: {lr: 2e-3, weight_decay: 0.1}
schedule: {warmup: 0.08}
trainer: {max_epochs: 10, check_val_every_n_epoch: 2}
