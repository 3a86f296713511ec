# A Transformer.
inputs: [text]
targets: [text]
overrides: [model=transformer]
epochs: 8
