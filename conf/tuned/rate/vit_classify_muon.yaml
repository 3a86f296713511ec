# @package _global_
# Muon bears a higher rate than the model's own, which AdamW bears too.
optimizer: {lr: 6e-3}
