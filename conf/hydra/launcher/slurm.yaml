# One Slurm job for each trial, through submitit. Set `partition` and `gpus_per_node` to suit the cluster.
defaults:
  - submitit_slurm

name: seqlab
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
max_num_timeout: 3 # A job that runs out of time is queued again, and goes on from its checkpoint.
