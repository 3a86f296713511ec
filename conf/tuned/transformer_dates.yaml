# @package _global_
# The model's own rate suits batches of 1,000 tokens or so. These have 260, and with it nothing is learned.
optimizer: {lr: 7e-4}
