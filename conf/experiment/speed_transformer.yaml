# @package _global_
# The Transformer of the speed benchmark: Multi30k, 3 + 3 blocks of width 256, batches of 2,048 padded tokens.
defaults:
  - override /data: multi30k
  - override /model: transformer
  - override /optimizer: adamw

data: {batch_tokens: 2048}
tokenizer: {vocab_size: 8000}
embedding: {width: 256, dropout: 0.1}
encoder: {width: 256, layers: 3, heads: 4, feed_forward: 1024, norm: before, dropout: 0.1}
decoder: {width: 256, layers: 3, heads: 4, feed_forward: 1024, norm: before, dropout: 0.1}
trainer: {max_epochs: 3, precision: 32-true}
