# @package _global_
# 11,987 Chinese takeaway reviews, positive or negative, as collected by SophonPlus.
data:
  name: table
  folder: ${data_dir}/waimai_10k
  train: ${data.folder}/waimai_10k.csv
  text: review
  label: label
  download:
    - url: https://github.com/SophonPlus/ChineseNlpCorpus/raw/master/datasets/waimai_10k/waimai_10k.csv
      hash: sha256:b8b5c11c00b51578d35937fca56e03a126b45381f1ea4b22893237cb377a26fe
