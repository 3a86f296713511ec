# @package _global_
# 23,486 reviews of clothes with columns beside the text, published by nicapotato. Rating is the same verdict
# as the label, so it is no input; predict it with task=regress data.label=Rating.
data:
  name: table
  folder: ${data_dir}/clothing-reviews
  train: ${data.folder}/Womens Clothing E-Commerce Reviews.csv
  text: [Title, Review Text]
  numeric: [Age, Positive Feedback Count]
  categorical: [Division Name, Department Name, Class Name]
  label: Recommended IND
  test_share: 0.1
  download:
    - url: https://www.kaggle.com/api/v1/datasets/download/nicapotato/womens-ecommerce-clothing-reviews
      file: womens-ecommerce-clothing-reviews.zip
