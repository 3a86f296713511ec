# A linear probe on a small published encoder of English.
inputs: [text]
targets: [label, labels, number]
overrides: [model=linear_probe, init=sentence-transformers/all-MiniLM-L6-v2]
downloads: true
english: true
rows_a_minute: 3000
