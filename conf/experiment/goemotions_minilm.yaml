# @package _global_
# The emotions of Reddit comments, with the upper half of a small published sentence encoder fine-tuned.
defaults:
  - override /data: goemotions
  - override /model: bert

init: sentence-transformers/all-MiniLM-L6-v2
freeze: [embedding, encoder.blocks.0, encoder.blocks.1, encoder.blocks.2]
data: {max_length: 48, batch_tokens: 768}
optimizer: {lr: 3e-4}
trainer: {max_epochs: 2}
