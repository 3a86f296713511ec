# @package _global_
# A rate that these small batches bear with any encoder and decoder, a Transformer's too.
optimizer: {lr: 2.5e-3}
