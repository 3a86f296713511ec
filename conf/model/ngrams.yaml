# @package _global_
# TF-IDF of words, pairs of words and runs of characters, into a linear layer. It often wins on small sets of
# labelled text.
defaults:
  - override /tokenizer: ngrams
  - override /encoder: bag
  - override /data: keyword

data: {max_length: 4096, batch_size: 32}
tokenizer: {min_count: null, characters: [3, 4]}
embeddings:
  text: {name: tf_idf}
heads:
  sequence: {name: pooled, dropout: 0.0}
# With so large an epsilon, Adam moves a rare word only as far as its few rows give reason to.
optimizer: {lr: 1.5e-2, eps: 2e-3, weight_decay: 0.1}
refit: held_out
