# @package _global_
# Your own lines in fastText's format, such as `__label__good Works well.` With several labels on a line, add
# task=multilabel.
data:
  name: fasttext
