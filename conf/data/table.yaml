# @package _global_
# Your own CSV, TSV, JSON Lines, Parquet or xlsx file. Set data.train, data.label, and data.text,
# data.numeric, data.categorical or data.image.
data:
  name: table
