"""From typed words to a checked config: composition with Hydra, overrides, and resolution."""
