# @package _global_
# A ViT on Fashion-MNIST. Large patches that overlap make a short sequence, which is quick to train.
defaults:
  - override /data: fashion_mnist
  - override /model: vit

data: {flip: true, batch_size: 128}
task: {label_smoothing: 0.1}
embedding: {patch: 8, stride: 5, width: 96}
encoder: {width: 96, heads: 3, feed_forward: 192}
optimizer: {weight_decay: 0.1}
trainer: {max_epochs: 13}
