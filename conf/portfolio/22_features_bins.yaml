# A feed-forward network that also sees each number's bin.
inputs: [columns]
targets: [label, labels, number]
overrides: [model=features, embedding.bins=1, embedding.waves=0, encoder.layers=1, encoder.width=64, encoder.dropout=0.3]
epochs: 8
