"""Sweeps that are run once and found again."""

from pathlib import Path

from framework.cli import main
from framework.store.run_folder import Run, find_runs


def sweep(folder: Path, *overrides: str) -> list[Run]:
    """The trials of `seqlab train -m`. If the folder is there already, only what is unfinished runs."""
    command = ["resume", str(folder)] if folder.exists() else ["train", "-m", *overrides, f"run_dir={folder}"]
    if status := main(command):
        raise SystemExit(status)
    return find_runs(folder)
