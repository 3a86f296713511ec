# A feed-forward network that also sees each number's bin.
inputs: [columns]
targets: [label, labels, number]
overrides: [model=features, embedding.bins=4, embedding.waves=0]
epochs: 8
