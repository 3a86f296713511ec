# The tree-structured Parzen estimator. Its first proposals are random.
name: tpe
seed: 0
n_startup_trials: 8
