# @package _global_
# Recurrent layers, each reading the outputs of the one below. Any cell will do.
defaults:
  - lstm

encoder:
  layers: 2
