# @package _global_
# Offline, with the demo extra: scikit-learn's handwritten digits of 8 by 8 pixels.
data:
  name: digits
  val_share: 0.15
  test_share: 0.15
planned_steps: 800
