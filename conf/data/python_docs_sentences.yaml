# @package _global_
# Offline: the same prose, for pre-training.
defaults:
  - python_docs
  - override /task: pretrain

planned_steps: 1000
