# @package _global_
# A few steps on the CPU with anomaly detection, to see that everything runs.
trainer:
  accelerator: cpu
  max_steps: 5
  limit_val_batches: 2
  limit_test_batches: 2
  log_every_n_steps: 1
  detect_anomaly: true
