# @package _global_
# The small ViT on Fashion-MNIST. Mirrored images, smoothed labels and weight decay let it train for longer.
defaults:
  - override /data: fashion_mnist
  - override /model: vit

data: {flip: true, batch_size: 128}
task: {label_smoothing: 0.1}
optimizer: {lr: 3e-3, weight_decay: 0.1}
trainer: {max_epochs: 20}
