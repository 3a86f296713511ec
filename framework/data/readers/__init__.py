"""One module for each form of file, and the sets that need none."""

from framework.core.discovery import import_all
from framework.data.readers import conll, corpus, folders, idx, offline, pairs, table

__all__ = ["conll", "corpus", "folders", "idx", "offline", "pairs", "table"]

import_all(__name__)
