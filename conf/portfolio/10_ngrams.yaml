# Words and pairs of words into a linear layer.
inputs: [text]
targets: [label, labels, number]
overrides: [model=ngrams, data.max_length=2000, data.batch_size=64]
epochs: 6
