# Trials side by side on this machine, through joblib. They share its cores.
defaults:
  - joblib

n_jobs: -1 # One trial for each core.
batch_size: "1"
pre_dispatch: n_jobs
