# One linear layer, aimed at the median.
inputs: [series]
targets: [future]
overrides: [model=linear, task.error=absolute, data.batch_size=128, planned_steps=2000]
