# Each number's bin and each category into a linear layer: an additive model.
inputs: [columns]
targets: [label, labels, number]
overrides: [model=features, embedding.bins=4, embedding.waves=0, encoder.layers=0, optimizer.lr=1e-2]
epochs: 8
