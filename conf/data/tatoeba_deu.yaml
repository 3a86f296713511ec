# @package _global_
# English to German: sentences by Tatoeba's contributors, selected by manythings.org (CC BY 2.0). The maker
# replaces the file over time, so it has no hash.
defaults:
  - pairs

data:
  folder: ${data_dir}/tatoeba
  train: ${data.folder}/deu.txt
  val_share: 0.01
  test_share: 0.01
  batch_tokens: 1024
  download:
    - url: https://www.manythings.org/anki/deu-eng.zip
