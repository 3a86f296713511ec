# @package _global_
# 7,766 Chinese hotel reviews, positive or negative, compiled by Tan Songbo.
data:
  name: table
  folder: ${data_dir}/chnsenticorp
  train: ${data.folder}/ChnSentiCorp_htl_all.csv
  text: review
  label: label
  download:
    - url: https://github.com/SophonPlus/ChineseNlpCorpus/raw/master/datasets/ChnSentiCorp_htl_all/ChnSentiCorp_htl_all.csv
      hash: sha256:1d414b9c65caf3a836abdb4efded621968502ad3338e1a9d885ae131c86083f0
