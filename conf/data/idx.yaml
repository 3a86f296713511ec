# @package _global_
# Your own MNIST-style files, named by the PREFIX of PREFIX-images-idx3-ubyte.
data:
  name: idx
