# A feed-forward network.
inputs: [columns]
targets: [label, labels, number]
overrides: [model=features]
epochs: 8
