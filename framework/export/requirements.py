"""What must be installed to run an export."""

from importlib.metadata import version

from framework.core.registry import is_built_in
from framework.tasks import Task

ALWAYS = ("annotated-types", "chardet", "narwhals", "numpy", "pydantic", "pyyaml", "regex")
FOR_SCORES = ("filelock", "platformdirs", "rich")
FOR_THE_SERVER = ("fastapi", "httptools", "uvicorn")

_BY_FORMAT = {"onnx": "onnxruntime", "ctranslate2": "ctranslate2"}
_BY_TOKENIZER = {"char": [], "ngrams": [], "word": ["rjieba"]}  # The others are built on `tokenizers`.


def requirements(task: Task, format: str = "onnx") -> str:
    """The text of a `requirements.txt`. Those that cut text are held at the version that the model knew."""
    needed = {*ALWAYS, _BY_FORMAT[format], *FOR_SCORES, *FOR_THE_SERVER, *task.inputs[0].libraries, *task.libraries}
    needed |= set() if is_built_in(type(task)) else {"torch"}  # A plug-in's file imports it, for its loss.
    for tokenizer in (own.parts["tokenizer"] for own in (task, *task.members) if "tokenizer" in own.parts):
        names = [
            *_BY_TOKENIZER.get(tokenizer.name, ["tokenizers"]),
            *["symspellpy"] * bool(tokenizer.options.get("spelling")),
        ]
        needed |= {f"{name}=={version(name)}" for name in names}
    return "# With these and `pip install --no-deps` of seqlab, this export runs.\n" + "".join(
        f"{name}\n" for name in sorted(needed)
    )
