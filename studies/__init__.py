"""Questions about sequence models, each answered by sweeps and one figure: `python -m studies NAME`."""
