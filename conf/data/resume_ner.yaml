# @package _global_
# Chinese résumés with eight types of entity, tagged on characters by Yue Zhang and Jie Yang (2018).
defaults:
  - conll

data:
  folder: ${data_dir}/resume-ner
  train: ${data.folder}/train.char.bmes
  val: ${data.folder}/dev.char.bmes
  test: ${data.folder}/test.char.bmes
  download:
    - url: https://github.com/jiesutd/LatticeLSTM/raw/24d17f4/ResumeNER/dev.char.bmes
      hash: sha256:1b0d67153e6e8543e9444936ed1b107bd843078c282533898085e1a9aa293952
    - url: https://github.com/jiesutd/LatticeLSTM/raw/24d17f4/ResumeNER/test.char.bmes
      hash: sha256:c4a9f42622819a4b59f66e184d446ebfa89b2f1dbba06e11d70675e59fe7e79b
    - url: https://github.com/jiesutd/LatticeLSTM/raw/24d17f4/ResumeNER/train.char.bmes
      hash: sha256:93b9bb0be5dd4730121587f9dc1378de3fbbe55cba1c575edec271f822c27be7
