# A recurrent encoder and decoder with attention.
inputs: [text]
targets: [text]
overrides: [model=seq2seq_attention]
epochs: 8
