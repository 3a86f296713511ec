# It stands apart from the root config, whose own choice no experiment could override.
defaults:
  - override /hydra/sweeper: grid
