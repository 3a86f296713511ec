# A linear probe on a small published encoder of images.
inputs: [image]
targets: [label, labels, number]
overrides: [model=linear_probe, init=facebook/dinov2-small]
downloads: true
rows_a_minute: 200
