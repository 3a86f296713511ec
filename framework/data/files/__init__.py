"""Finding, fetching, unpacking and parsing files: the layer under every reader and under `predict`."""
