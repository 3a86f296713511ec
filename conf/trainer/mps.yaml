# @package _global_
# The GPU of an Apple computer.
trainer: {accelerator: mps}
