# @package _global_
# A bag of words and pairs of words into a linear layer, as in fastText (Joulin et al., 2017). It often wins on small
# sets of labelled text.
defaults:
  - override /tokenizer: ngrams
  - override /encoder: bag
  - override /data: recall

embeddings:
  text: {name: learned, width: 16, init_std: 0.001, dropout: 0.0, token_dropout: 0.4}
heads:
  sequence: {name: pooled, dropout: 0.0}
optimizer:
  lr: 5e-3
