# @package _global_
# Your own texts with the offsets of their entities, from doccano, Label Studio or CLUENER.
defaults:
  - conll

data:
  name: spans
