"""Many runs from one command: grids, adaptive search and launchers."""
