# One linear layer from a window to its forecast.
inputs: [series]
targets: [future]
overrides: [model=linear]
