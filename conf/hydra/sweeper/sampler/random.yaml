# Random search.
name: random
seed: 0
