# A small vision Transformer.
inputs: [image]
targets: [label, labels, number]
overrides: [model=vit]
epochs: 5
