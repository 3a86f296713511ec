# The root config. Later entries win: components, then the task, the data, the model, what is tuned for that model
# on that data, and an experiment.
# `settings` and the components are generated from their constructors; `seqlab list` shows them.
defaults:
  - settings
  - _self_
  - tokenizer: word
  - embedding: null
  - positions: null
  - cell: lstm
  - score: scaled_dot
  - mixer: null
  - mlp: null
  - normalization: null
  - encoder: recurrent
  - decoder: null
  - head: null
  - optimizer: adamw
  - schedule: linear
  - trainer: null
  - task: classify
  - data: dates
  - model: seq2seq_attention
  - optional tuned: ${model}_${data}
  - experiment: null
  - override hydra/sweeper: grid
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

# The data picks one of these as `embedding`, and `embedding.*` changes that one.
embeddings:
  text: {name: learned}
  image: {name: rows}
  columns: {name: columns}

# The task picks one of these as `head`.
heads:
  sequence: {name: pooled}
  token: {name: token}

# seqlab makes the run folder itself, once the config and the data have been accepted.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S}_sweep
  job:
    chdir: false
