# @package _global_
# A ViT on Fashion-MNIST. Shifted and mirrored images let it train for longer.
defaults:
  - override /data: fashion_mnist
  - override /model: vit

data: {flip: true, crop: 1, batch_size: 256}
embedding: {width: 96}
encoder: {width: 96, feed_forward: 192}
task: {label_smoothing: 0.1}
optimizer: {lr: 6e-3, weight_decay: 0.1}
trainer: {max_epochs: 20, check_val_every_n_epoch: 5}
