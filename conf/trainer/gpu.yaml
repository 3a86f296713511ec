# @package _global_
# One CUDA GPU, in the best mixed precision that it has.
trainer: {accelerator: cuda, precision: auto}
