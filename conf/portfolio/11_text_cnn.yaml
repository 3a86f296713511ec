# Filters over neighbouring words.
inputs: [text]
targets: [label, labels, number]
overrides: [model=text_cnn]
epochs: 4
