# @package _global_
# Offline: the prose of Python's language reference, for a language model.
defaults:
  - corpus

data:
  name: python_docs
