# @package _global_
# Hourly loads and oil temperature of a power transformer (Zhou et al., 2021), in the papers' 12, 4 and 4 months.
defaults:
  - series

refit: false  # As in the papers, only the first 12 months are learned from.
data:
  folder: ${data_dir}/ett
  train: ${data.folder}/ETTh1.csv
  time: date
  target: [HUFL, HULL, MUFL, MULL, LUFL, LULL, OT]
  horizon: 96
  steps: 14400
  val_share: 2880
  test_share: 2880
  download:
    - url: https://github.com/zhouhaoyi/ETDataset/raw/1d16c8f/ETT-small/ETTh1.csv
      hash: sha256:f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066
