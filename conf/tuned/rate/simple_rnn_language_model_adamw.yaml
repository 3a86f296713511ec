# @package _global_
# With a target for each token the gradient is steadier than with one for a text, and bears a higher rate.
optimizer: {lr: 9e-3}
