"""Published checkpoints, in both directions."""
