"""Reading a slow source once. Holding out, each field and each split all make a pass over the training data."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator
from itertools import islice

from framework.data.example import Example, Stream
from framework.io.storage import cache_folder, writing

_CHUNK = 256


class Replay:
    """A stream that is copied to a nameless file on first use, and read from there. Only this process sees it."""

    def __init__(self, source: Stream) -> None:
        self._source = source
        self._starts: list[int] | None = None

    def __call__(self) -> Iterator[Example]:
        if self._starts is None:
            self._starts = self._record()
        for start in self._starts:
            self._file.seek(start)
            yield from pickle.load(self._file)

    def _record(self) -> list[int]:
        starts = []
        examples = self._source()
        with writing(cache_folder()):  # Not the system's temporary folder, which may be held in memory.
            os.makedirs(cache_folder(), exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            while chunk := list(islice(examples, _CHUNK)):
                starts.append(self._file.tell())
                pickle.dump(chunk, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        return starts
