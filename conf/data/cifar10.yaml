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
      hash: md5:c32a1d4ab5d03f1284b67883e8d87530
planned_steps: 7000
