# @package _global_
# A linear probe, after the encoder that init= names has been fine-tuned on pairs of examples. It is for one label.
defaults:
  - linear_probe

freeze: [embedding]
optimizer: {pair_epochs: 4}
