# @package _global_
# Your own images, in one sub-folder for each class.
data:
  name: image_folder
