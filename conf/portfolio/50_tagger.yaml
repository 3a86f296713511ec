# An LSTM in each direction, under a CRF.
inputs: [text]
targets: [tags]
overrides: [model=bidirectional_rnn, head=crf]
epochs: 8
