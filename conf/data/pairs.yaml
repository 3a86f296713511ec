# @package _global_
# Your own sources and targets: a tab-separated file, or PREFIX.<source> and PREFIX.<target>.
defaults:
  - override /task: translate
  - override /tokenizer: bpe

data:
  name: pairs
  max_length: 128
