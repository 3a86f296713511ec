"""The folder of one run. Reading it needs no torch."""

import logging
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, SoftFileLock, Timeout

from framework.core.errors import ConfigError, DataError
from framework.core.messages import log
from framework.io.storage import is_foreign, read_json, read_yaml, write_json, write_yaml, writing
from framework.store.migrations import FORMAT_VERSION, check_format, migrate_overrides, migrate_run_config

RECORD, SWEEP_RECORD = "run.json", "sweep.json"
RACE_RECORD = "race.json"  # Beside the record of a run that `auto` has yet to finish.
REFIT = "refit"  # In a run's folder, the run that trains again on more rows, while it is under way.
VALIDATED = "validated"  # Beside a refitted model, the one that has not seen the validation rows.
STOP_REQUEST = ".stop"  # In a sweep's folder, it reaches trials in other processes and on other machines.

REPORT_START = '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="generator" content="seqlab">\n'
REPORT_CONTENTS = ".written.json"  # Lists the files of a report's folder that are seqlab's to replace.

_CLAIM_SECONDS = 10
_BESIDE_REPORTS = {"leaderboard.csv": "ranking,rank,status", "verdict.json": '{\n "rankings"'}  # With their starts.
_UNSET_BY_USERS = ("run_dir", "data_dir", "plugins", "data.folder", "data.download")


def refuse_used(folder: Path) -> None:
    """Nothing that a user has is overwritten."""
    if folder.exists() and not folder.is_dir():
        raise ConfigError(f"run_dir: {folder} is a file.")
    if (folder / RECORD).exists() or (folder / SWEEP_RECORD).exists():
        raise ConfigError(
            f"run_dir: {folder} already holds a run. Choose another folder, or go on with "
            f"`seqlab resume {shlex.quote(str(folder))}`."
        )
    for name in ("config.yaml", "metrics.json", "history.json", "model", "checkpoints", REFIT, VALIDATED):
        if (folder / name).exists():
            raise ConfigError(f"run_dir: {folder} already holds {name}, which a run would replace. Choose another.")


@contextmanager
def claiming(folder: Path) -> Iterator[None]:
    """Write a new record in here. Of several processes that want the folder at once, only the first gets in."""
    refuse_used(folder)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with SoftFileLock(folder / ".claim", timeout=_CLAIM_SECONDS):
                refuse_used(folder)
                yield
        except Timeout:
            raise ConfigError(f"run_dir: another process has claimed {folder}. Choose another folder.") from None


class _LogFile(logging.FileHandler):
    """On a full disk the checkpoint's error is the one to show, not a traceback for each lost message."""

    def handleError(self, record: logging.LogRecord) -> None:
        pass

    def close(self) -> None:
        with suppress(OSError):
            super().close()


@dataclass(frozen=True)
class Run:
    """A run's folder.

    Its record has the `status` (pending, running, done, failed or stopped) with any `reason`, the `overrides`
    as typed, the `names` of the model, data and experiment, the `monitor` and whether `higher` is better, the
    `data` identity, which is equal for runs whose metrics can be compared, the `warnings` about the run, and the
    settings that are `changed` from their defaults.
    """

    dir: Path

    @classmethod
    def create(cls, folder: Path, config: dict[str, Any], record: dict[str, Any]) -> "Run":
        """Claim a folder for a run that has not started."""
        with claiming(folder):
            write_yaml(folder / "config.yaml", config)
            write_json(folder / RECORD, {"format_version": FORMAT_VERSION, "status": "pending", **record})
        return cls(folder)

    def __fspath__(self) -> str:
        return str(self.dir)

    @property
    def model_dir(self) -> Path:
        """The best model by validation."""
        return self.dir / "model"

    @property
    def checkpoint(self) -> Path:
        """The latest state."""
        return self.dir / "checkpoints" / "last.ckpt"

    @property
    def config(self) -> dict[str, Any]:
        """The resolved config, as plain data."""
        return migrate_run_config(read_yaml(self.dir / "config.yaml"), self.record)

    @property
    def record(self) -> dict[str, Any]:
        """What the run is and how it went."""
        record: dict[str, Any] = read_json(self.dir / RECORD)
        if check_format(record, self.dir / RECORD) < 2 and "overrides" in record:
            record["overrides"] = migrate_overrides(record["overrides"])
        return record

    @property
    def status(self) -> str:
        """`done`, `failed`, `pruned`, or `stopped` for a run that is unfinished for any other reason."""
        status: str = self.record["status"]
        return status if status in ("done", "failed", "pruned") else "stopped"

    @property
    def only_tunes(self) -> bool:
        """Whether it is a trial that chooses settings. Under torchrun or Slurm, a run's workers have no record."""
        return (self.dir / RECORD).is_file() and self.record.get("role") == "tuning"

    @property
    def is_settled(self) -> bool:
        """Whether a sweep needs no more of this trial. Tuning learns from one that fails, too."""
        return self.status in ("done", "pruned") or (self.status == "failed" and self.record.get("role") == "tuning")

    @property
    def metrics(self) -> dict[str, float]:
        """The saved model's metrics; empty until the run is done."""
        return dict(self._optional("metrics.json", {}))

    @property
    def history(self) -> list[dict[str, float]]:
        """For each validation: `step`, `epoch`, `seconds`, `train/loss` and the `val/` metrics."""
        return list(self._optional("history.json", []))

    @property
    def asked_to_stop(self) -> bool:
        """Whether the sweep that this run belongs to is stopping."""
        return (self.whole.dir.parent / STOP_REQUEST).exists()

    @property
    def whole(self) -> "Run":
        """The run that this one is the refit of, or else itself."""
        return Run(self.dir.parent) if self.dir.name == REFIT and (self.dir.parent / RECORD).exists() else self

    def _optional(self, name: str, default: Any) -> Any:
        return read_json(self.dir / name) if (self.dir / name).exists() else default

    def update(self, **facts: Any) -> None:
        """Change the record."""
        write_json(self.dir / RECORD, self.record | facts)

    def remove_reports(self) -> None:
        """When the model is about to change. A sweep's report on it goes too, and nothing that seqlab did not write."""
        with writing(self.dir):
            remove_reports(self.dir)
            if (self.dir.parent / SWEEP_RECORD).exists():
                remove_reports(self.dir.parent)

    def refuse_links(self) -> None:
        """A run from elsewhere could otherwise have a file outside it overwritten. `checkpoints` may be a link."""
        written = ("train.log", "model", REFIT, VALIDATED)
        for pattern in (*written, ".*.partial", "model/.*.partial", "checkpoints/.*.partial"):
            for path in self.dir.glob(f"{pattern}*"):
                if path.is_symlink() and path.match(pattern):
                    raise ConfigError(f"{path} is a link, and training would write through it. Replace or remove it.")

    @contextmanager
    def logging(self) -> Iterator[None]:
        """Copy all messages to the run's log."""
        with writing(self.dir):
            handler = _LogFile(self.dir / "train.log", encoding="utf-8", errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.addHandler(handler)
        try:
            yield
        finally:
            log.removeHandler(handler)
            handler.close()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep a second process from training in this folder."""
        lock = FileLock(self.dir / ".lock", timeout=0)
        with writing(self.dir):
            try:
                lock.acquire()
            except Timeout:
                raise ConfigError(f"{self.dir} is being trained by another process.") from None
        try:
            yield
        finally:
            lock.release()


def files_folder(page: Path) -> Path:
    """Where a report's figures and tables are."""
    return page.with_name(f"{page.stem}_files")


def remove_report_files(folder: Path) -> None:
    """Those that seqlab wrote into a report's folder."""
    if (folder / REPORT_CONTENTS).is_file() and not folder.is_symlink():
        with suppress(DataError):  # The trials of a sweep may all do this at once.
            ours = [*read_json(folder / REPORT_CONTENTS), REPORT_CONTENTS]
            for path in [path for path in folder.glob("*") if path.name in ours]:
                path.unlink(missing_ok=True)


def remove_reports(folder: Path) -> None:
    """The pages in a folder, with their figures and tables."""
    pages = [page for page in folder.glob("*.htm*") if not is_foreign(page, REPORT_START) and page.is_file()]
    for page in pages:
        remove_report_files(files_folder(page))
        page.unlink(missing_ok=True)
        with suppress(OSError):
            files_folder(page).rmdir()
    for name, start in _BESIDE_REPORTS.items():
        if not is_foreign(folder / name, start):
            (folder / name).unlink(missing_ok=True)


def flat_settings(config: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """A config as one value for each override, such as `model`, `cell` and `encoder.width`.

    A list of components is a list of their names, and their options are under `encoder.mixers.0.` and so on.
    """
    flat: dict[str, Any] = {}

    def visit(prefix: str, node: Mapping[str, Any]) -> None:
        for name, value in node.items():
            if isinstance(value, Mapping) and (not prefix or "name" in value):
                if not prefix or value != config.get(name):  # A stack's cell is usually just `${cell}`.
                    visit(f"{prefix}{name}.", value)
            elif isinstance(value, list) and any(map(_is_component, value)):
                flat[prefix + name] = [item["name"] if _is_component(item) else item for item in value]
                for index, item in enumerate(value):
                    if _is_component(item) and item not in config.values():
                        visit(f"{prefix}{name}.{index}.", {key: item[key] for key in item if key != "name"})
            else:
                flat[prefix[:-1] if name == "name" else prefix + name] = value

    visit("", config)
    return {key: value for key, value in (dict(names) | flat | dict(names)).items() if key not in _UNSET_BY_USERS}


def _is_component(value: Any) -> bool:
    return isinstance(value, Mapping) and "name" in value


def find_runs(folder: Path) -> list[Run]:
    """Every run in or below a folder, in order."""
    runs = (Run(record.parent) for record in sorted(folder.rglob(RECORD)))
    return [run for run in runs if run.whole is run]
