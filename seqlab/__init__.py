"""`import seqlab` is `import framework`: the same module objects under both names, sub-modules included."""

import importlib.util
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

import framework
from framework import *  # noqa: F403  (For type checkers, which do not follow the exchange below.)


class _Alias:
    """Finds and loads `seqlab.X` as `framework.X`. Running its file again would register its components twice."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("seqlab."):
            return None
        real = importlib.util.find_spec("framework" + name.removeprefix("seqlab"))
        return real and ModuleSpec(name, cls)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module("framework" + module.__name__.removeprefix("seqlab"))


sys.meta_path.insert(0, _Alias)
sys.modules[__name__] = framework
