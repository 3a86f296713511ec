# Adaptive search: Optuna proposes each trial from the monitored metric of those before it.
defaults:
  - sampler: tpe

_target_: hydra_plugins.seqlab_sweepers.SeqlabSweeper
search: optuna
n_trials: 20
n_jobs: null # Proposals made at a time; null is as many as the launcher runs side by side, up to 4.
prune: true # End a trial that is far behind the best.
params: null
