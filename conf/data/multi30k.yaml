# @package _global_
# 29,000 image captions, German to English (Elliott et al., 2016); the test split is test2016.
defaults:
  - pairs

data:
  folder: ${data_dir}/multi30k
  train: ${data.folder}/train
  val: ${data.folder}/val
  test: ${data.folder}/test_2016_flickr
  source: de
  target: en
  batch_tokens: 1024
  download:
    - url: https://github.com/multi30k/dataset/raw/master/data/task1/raw/test_2016_flickr.de.gz
      hash: sha256:9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8
    - url: https://github.com/multi30k/dataset/raw/master/data/task1/raw/test_2016_flickr.en.gz
      hash: sha256:611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9
    - url: https://github.com/multi30k/dataset/raw/master/data/task1/raw/train.de.gz
      hash: sha256:726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6
    - url: https://github.com/multi30k/dataset/raw/master/data/task1/raw/train.en.gz
      hash: sha256:d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f
    - url: https://github.com/multi30k/dataset/raw/master/data/task1/raw/val.de.gz
      hash: sha256:f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a
    - url: https://github.com/multi30k/dataset/raw/master/data/task1/raw/val.en.gz
      hash: sha256:14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28
