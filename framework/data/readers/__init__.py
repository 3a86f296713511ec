"""One module for each form of file, and the sets that need none."""

from framework.data.readers import conll, corpus, folders, idx, offline, pairs, table

__all__ = ["conll", "corpus", "folders", "idx", "offline", "pairs", "table"]
