# A small published encoder of English, fine-tuned.
inputs: [text]
targets: [label, labels, number]
overrides: [model=bert, init=sentence-transformers/all-MiniLM-L6-v2, data.max_length=128, optimizer.lr=1e-4]
downloads: true
english: true
