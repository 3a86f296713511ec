# A small residual network.
inputs: [image]
targets: [label, labels, number]
overrides: [model=resnet]
epochs: 5
