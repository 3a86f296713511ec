# @package _global_
# Wikipedia articles (Merity et al., 2016), for pre-training. It trains on WikiText-2's valid part, validates
# on that part's last articles, and tests on the test part.
defaults:
  - override /task: pretrain
  - override /tokenizer: wordpiece

data:
  name: corpus
  folder: ${data_dir}/wikitext-2-raw
  train: ${data.folder}/wiki.valid.raw
  test: ${data.folder}/wiki.test.raw
  documents: heading
  max_length: 128
  download:
    - url: https://wikitext.smerity.com/wikitext-2-raw-v1.zip
      hash: sha256:ef7edb566e3e2b2d31b29c1fdb0c89a4cc683597484c3dc2517919c615435a11
tokenizer:
  vocab_size: 4000
