# @package _global_
# The LSTM of the speed benchmark: Multi30k, a bidirectional encoder, and Luong's attention with context feeding.
defaults:
  - override /data: multi30k
  - override /model: seq2seq_attention
  - override /score: bilinear

data: {batch_tokens: 2048}
tokenizer: {vocab_size: 8000}
embedding: {width: 256, dropout: 0.1}
encoder: {width: 128, layers: 1, bidirectional: true}
decoder: {width: 256, layers: 1, query: new, feed_context: true, dropout: 0.1}
head: {tie: false}
optimizer: {lr: 3e-3}
trainer: {max_epochs: 3}
