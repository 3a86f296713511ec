# @package _global_
# Whether a person in the 1994 US census earns over $50,000 (Becker and Kohavi, 1996).
data:
  name: table
  folder: ${data_dir}/adult
  train: ${data.folder}/adult.data
  test: ${data.folder}/adult.test
  columns: [age, workclass, fnlwgt, education, education-num, marital-status, occupation, relationship, race,
            sex, capital-gain, capital-loss, hours-per-week, native-country, income]
  numeric: [age, fnlwgt, education-num, capital-gain, capital-loss, hours-per-week]
  categorical: [workclass, education, marital-status, occupation, relationship, race, sex, native-country]
  label: income
  label_map: {"<=50K.": "<=50K", ">50K.": ">50K"}
  batch_size: 128
  download:
    - url: https://archive.ics.uci.edu/ml/machine-learning-databases/adult/adult.data
      hash: sha256:5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d
    - url: https://archive.ics.uci.edu/ml/machine-learning-databases/adult/adult.test
      hash: sha256:a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05
