# A small Llama.
inputs: [text]
targets: [stream]
overrides: [model=llama]
