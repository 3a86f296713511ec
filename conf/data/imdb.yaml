# @package _global_
# 50,000 film reviews, labelled by their authors' ratings (Maas et al., 2011).
data:
  name: text_folder
  folder: ${data_dir}/imdb
  train: ${data.folder}/aclImdb/train
  test: ${data.folder}/aclImdb/test
  ignore: [unsup]
  max_length: 500
  keep: tail
  download:
    - url: https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz
      hash: md5:7c2ac02c03563afcf9b574c7e56c153a
tokenizer:
  strip_html: true
planned_steps: 2800
