# @package _global_
# Your own tagged sentences, in CoNLL-U or two columns.
defaults:
  - override /task: tag
  - override /tokenizer: bpe

data:
  name: conll
tokenizer:
  lowercase: false
  vocab_size: 2000
