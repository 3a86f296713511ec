"""The one route from inputs to predictions and scores, whatever runs the network."""
