# @package _global_
# Your own plain text, in a file or a folder.
defaults:
  - override /task: language_model
  - override /tokenizer: char

data:
  name: corpus
  max_length: 64
