# TF-IDF of words and characters into a linear layer.
inputs: [text]
targets: [label, labels, number]
overrides: [model=ngrams]
epochs: 6
