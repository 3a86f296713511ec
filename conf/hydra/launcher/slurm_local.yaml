# submitit's jobs as processes on this machine, to try a sweep before it goes to the cluster.
defaults:
  - submitit_local

name: seqlab
timeout_min: 10080 # submitit enforces its limit here too.
