# A GRU over patches of steps.
inputs: [series]
targets: [future, label]
overrides: [model=gru]
