# @package _global_
# Blocks of any mixers, for any task: try encoder.mixers=[gru,attention]. It looks ahead where the task allows.
defaults:
  - override /score: scaled_dot
  - override /encoder: stack
  - override /decoder: stack
  - override /data: recall

embeddings:
  text: {name: learned, width: 128}
encoder: {width: 128, layers: 2, heads: 4, causal: null}
decoder:
  mixers: ${oc.select:encoder.mixers,null}
  width: ${encoder.width}
  layers: ${encoder.layers}
  heads: ${encoder.heads}
optimizer:
  lr: 1e-3
