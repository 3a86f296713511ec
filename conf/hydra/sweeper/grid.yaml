# Every combination of the swept values. Trials that come out the same run once.
_target_: hydra_plugins.seqlab_sweepers.SeqlabSweeper
search: grid
max_batch_size: null
paired: [] # Keys whose listed values go together, the first with the first.
params: null
