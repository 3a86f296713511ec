# @package _global_
# English to Chinese: sentences by Tatoeba's contributors, selected by manythings.org (CC BY 2.0). The maker
# replaces the file over time, so it has no hash.
defaults:
  - pairs

data:
  folder: ${data_dir}/tatoeba
  train: ${data.folder}/cmn.txt
  val_share: 0.03
  test_share: 0.03
  batch_tokens: 1024
  download:
    - url: https://www.manythings.org/anki/cmn-eng.zip
task:
  vocabulary: separate
tokenizer:
  vocab_size: 4500
