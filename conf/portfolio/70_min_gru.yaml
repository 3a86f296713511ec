# A stack of minimal GRUs.
inputs: [text]
targets: [stream]
overrides: [model=min_gru]
