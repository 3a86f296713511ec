"""The registry, building from config, errors and the types that all layers share."""
