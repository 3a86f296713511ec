# @package _global_
# BERT-base of Devlin et al. (2019): 12 blocks of width 768.
defaults:
  - bert

embeddings:
  text: {width: 768}
encoder: {width: 768, layers: 12, heads: 12, attention_dropout: 0.1}
heads:
  sequence: {hidden: 768}
optimizer:
  lr: 5e-5
