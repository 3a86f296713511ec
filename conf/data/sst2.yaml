# @package _global_
# Sentiment of phrases from film reviews (Socher et al., 2013). The test labels are not public, so the dev
# set is the validation split and there is no test.
data:
  name: table
  folder: ${data_dir}/sst2
  train: ${data.folder}/train.tsv
  val: ${data.folder}/dev.tsv
  text: sentence
  label: label
  max_length: 128
  download:
    - url: https://dl.fbaipublicfiles.com/glue/data/SST-2.zip
      hash: md5:9f81648d4199384278b86e315dac217c
