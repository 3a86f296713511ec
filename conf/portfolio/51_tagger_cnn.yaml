# Two layers of filters, under a CRF.
inputs: [text]
targets: [tags]
overrides: [model=text_cnn, encoder.layers=2, head=crf]
epochs: 8
