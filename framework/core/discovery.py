"""A component is registered by having its file in the right package."""

import importlib
import pkgutil
import sys


def import_all(package: str) -> None:
    """Import each module of a package, in the order of their names."""
    for module in pkgutil.iter_modules(sys.modules[package].__path__):
        importlib.import_module(f"{package}.{module.name}")
