# @package _global_
# One CUDA GPU, in mixed precision if it has bfloat16.
trainer: {accelerator: cuda, precision: auto}
