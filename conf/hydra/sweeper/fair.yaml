# Equal tuning: listed values are contenders. Each has its learning rate and any interval tuned, and is then trained on
# fresh seeds.
_target_: hydra_plugins.seqlab_sweepers.SeqlabSweeper
search: fair
n_trials: 3 # Tuning trials of full length, for each contender and tuned option.
prune: true # End a tuning trial that is far behind the contender's best.
paired: [] # Keys whose listed values go together, the first with the first.
params: null
