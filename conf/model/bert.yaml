# @package _global_
# A small BERT: a Transformer encoder over token, position and segment embeddings. Pre-train it with
# task=pretrain, or start from published weights with init=.
defaults:
  - override /tokenizer: wordpiece
  - override /score: scaled_dot
  - override /encoder: transformer
  - override /data: python_docs_sentences

embeddings:
  text: {name: learned, width: 128, positions: learned, segments: true, norm_eps: 1e-12}
encoder: {width: 128, layers: 2, heads: 2, activation: gelu, norm: after, norm_eps: 1e-12, summary: first}
heads:
  sequence: {name: pooled, pooling: first, hidden: 128}
  token: {name: token, transform: gelu, norm_eps: 1e-12}
optimizer:
  lr: 1.5e-3
