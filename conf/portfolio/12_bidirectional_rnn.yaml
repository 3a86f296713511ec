# An LSTM in each direction.
inputs: [text]
targets: [label, labels, number]
overrides: [model=bidirectional_rnn]
epochs: 3
