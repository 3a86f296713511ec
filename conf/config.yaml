# The root config. Later entries win: components, then the task, the data, the model, the rate that suits it for that
# task and optimizer, what is tuned for it on that data, and an experiment.
# If nothing is said of the model, one that suits the task and the input takes the place of that below.
# `settings` and the components are generated from their constructors; `seqlab list` shows them.
defaults:
  - settings
  - usual_sweeper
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
  - optional tuned/rate: ${model}_${task}_${optimizer}
  - optional tuned: ${model}_${data}
  - experiment: null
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
