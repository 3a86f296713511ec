# @package _global_
# A million characters of Shakespeare, compiled by Andrej Karpathy. The last tenth is held out.
defaults:
  - corpus

data:
  folder: ${data_dir}/tinyshakespeare
  train: ${data.folder}/input.txt
  download:
    - url: https://github.com/karpathy/char-rnn/raw/master/data/tinyshakespeare/input.txt
      hash: sha256:86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed
planned_steps: 2000
