# @package _global_
# 60,000 colour images of 32 by 32 pixels in ten classes (Krizhevsky, 2009).
data:
  name: image_folder
  folder: ${data_dir}/cifar10
  train: ${data.folder}/cifar10/train
  test: ${data.folder}/cifar10/test
  size: 32
  channels: 3
  crop: 2
  flip: true
  batch_size: 64
  download:
    - url: https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz
planned_steps: 7000
