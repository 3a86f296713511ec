# @package _global_
# An embedding, one simple recurrent layer and a head.
defaults:
  - lstm
  - override /cell: simple
