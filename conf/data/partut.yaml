# @package _global_
# English sentences with parts of speech: UD ParTUT, by Cristina Bosco and Manuela Sanguinetti.
defaults:
  - conll

data:
  folder: ${data_dir}/ud-english-partut
  train: ${data.folder}/en_partut-ud-train.conllu
  val: ${data.folder}/en_partut-ud-dev.conllu
  test: ${data.folder}/en_partut-ud-test.conllu
  download:
    - url: https://github.com/UniversalDependencies/UD_English-ParTUT/raw/bd9434b/en_partut-ud-dev.conllu
      hash: sha256:f52fe2eeedcbb916516a7cabaeda89a618e3832ade19750e30b4f514865cdb86
    - url: https://github.com/UniversalDependencies/UD_English-ParTUT/raw/bd9434b/en_partut-ud-test.conllu
      hash: sha256:fdc9c5a5fd95f9b426b98cbe43fecad011cd4c33f9bf211d4673d060ee9d0e96
    - url: https://github.com/UniversalDependencies/UD_English-ParTUT/raw/bd9434b/en_partut-ud-train.conllu
      hash: sha256:d7f3fa31fd8a6536e5c1ddcf37911621e77b6d37e20e73dbad1f8fc65e56ef84
