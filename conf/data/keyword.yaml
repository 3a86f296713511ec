# @package _global_
# Generated, offline: the label is the one colour among letters, which a bag of words can find.
defaults:
  - recall

data:
  distractors: false
