# @package _global_
# 54,000 Reddit comments, each with one or more of 27 emotions or "neutral" (Demszky et al., 2020).
data:
  name: table
  folder: ${data_dir}/goemotions
  train: ${data.folder}/train.tsv
  val: ${data.folder}/dev.tsv
  test: ${data.folder}/test.tsv
  columns: [text, emotions, id]
  quoted: true
  text: text
  labels: emotions
  label_map: {0: admiration, 1: amusement, 2: anger, 3: annoyance, 4: approval, 5: caring, 6: confusion, 7: curiosity,
              8: desire, 9: disappointment, 10: disapproval, 11: disgust, 12: embarrassment, 13: excitement, 14: fear,
              15: gratitude, 16: grief, 17: joy, 18: love, 19: nervousness, 20: optimism, 21: pride, 22: realization,
              23: relief, 24: remorse, 25: sadness, 26: surprise, 27: neutral}
  max_length: 64
  download:
    - url: https://github.com/google-research/google-research/raw/master/goemotions/data/train.tsv
      hash: sha256:1c254a142be5c00e80d819b9ae1bbd36d94b2eeb8f4b1271846508d57e57d9c5
    - url: https://github.com/google-research/google-research/raw/master/goemotions/data/dev.tsv
      hash: sha256:575489c079c9de1097062a01738f998590d6b7ead66dd1c9fd1d2ba01fd8bc62
    - url: https://github.com/google-research/google-research/raw/master/goemotions/data/test.tsv
      hash: sha256:0587b2dd8b27b97352adbfc3fb083d46005c8946657fdc2b1ca8b1cc7f1f8be4
