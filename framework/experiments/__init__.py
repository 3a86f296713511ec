"""Composing configs with Hydra, running and resuming them alone or in sweeps, and comparing the results."""
