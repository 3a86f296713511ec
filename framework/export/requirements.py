"""What must be installed to run an export."""

import re
from importlib.metadata import distributions, version

from framework.core.registry import is_built_in
from framework.tasks import Task

ALWAYS = ("annotated-types", "chardet", "narwhals", "numpy", "pydantic", "pyyaml", "regex")
FOR_SCORES = ("filelock", "platformdirs", "rich")
FOR_THE_SERVER = ("fastapi", "httptools", "jinja2", "starlette", "uvicorn")

_BY_FORMAT = {"onnx": "onnxruntime", "ctranslate2": "ctranslate2"}
_BY_TOKENIZER = {"char": [], "ngrams": [], "word": ["rjieba"]}  # The others are built on `tokenizers`.


def requirements(task: Task, format: str = "onnx") -> str:
    """The text of a `requirements.txt`. Those that cut text are held at the version that the model knew."""
    needed = {*ALWAYS, _BY_FORMAT[format], *FOR_SCORES, *FOR_THE_SERVER, *task.inputs[0].libraries, *task.libraries}
    needed |= set() if is_built_in(type(task)) else {"torch"}  # A plug-in's file imports it, for its loss.
    versions = _ranges()
    for tokenizer in (own.parts["tokenizer"] for own in (task, *task.members) if "tokenizer" in own.parts):
        names = _BY_TOKENIZER.get(tokenizer.name, ["tokenizers"])
        if tokenizer.options.get("spelling"):
            names = [*names, "symspellpy"]
        needed.update(names)
        versions |= {name: f"=={version(name)}" for name in names}
    lines = (f"{name}{versions.get(name, '')}\n" for name in sorted(needed))
    return "# With these and `pip install --no-deps` of seqlab, this export runs.\n" + "".join(lines)


def _ranges() -> dict[str, str]:
    """The versions of each dependency that the installed seqlab allows, such as `<3,>=1.26`."""
    installed = next(iter(distributions(name="seqlab")), None)  # A checkout also runs without being installed.
    declared = installed and installed.requires
    return dict(re.findall(r"^([\w-]+)([^;\n]*)", "\n".join(declared or ()), re.MULTILINE))
