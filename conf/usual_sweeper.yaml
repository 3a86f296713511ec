# They stand apart from the root config, whose own choices no experiment could override.
defaults:
  - override /hydra/sweeper: grid
  - override /hydra/launcher: auto
