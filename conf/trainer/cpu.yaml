# @package _global_
# The CPU, even where there is an accelerator.
trainer: {accelerator: cpu}
