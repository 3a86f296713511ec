# @package _global_
# Your own texts, in one sub-folder for each class.
data:
  name: text_folder
