"""Commands that a report prints, in a form that can be pasted into a shell."""

import os
import shlex
from pathlib import Path

from framework.core.messages import printable
from framework.reports.results import Result
from framework.store.run_folder import Run


def command(*words: str) -> str:
    """`seqlab` with these arguments."""
    return printable(shlex.join(["seqlab", *words]))


def typeable(path: Path) -> str:
    """From the working folder, if it lies in there."""
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


def plugin_flags(run: Run) -> list[str]:
    """What loads a run's plug-ins."""
    return [word for plugin in run.config.get("plugins") or () for word in ("--plugins", str(plugin))]


def training_command(result: Result) -> str:
    """What trains the run again. It goes into a new folder, since its own would be refused."""
    kept = [word for word in result.record.get("overrides", ()) if word.partition("=")[0] not in ("run_dir", "plugins")]
    return command("train", *kept, *plugin_flags(result.run))
