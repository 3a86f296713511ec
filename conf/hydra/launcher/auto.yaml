# Small trials side by side on a CPU, one for each core, and all others one after the other.
defaults:
  - basic
