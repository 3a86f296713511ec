# A linear probe on a small published encoder of fifty languages, Chinese among them.
inputs: [text]
targets: [label, labels, number]
overrides: [model=linear_probe, init=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2]
downloads: true
english: false
rows_a_minute: 1500
