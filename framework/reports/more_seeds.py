"""The commands that would settle an open verdict."""

from collections.abc import Sequence
from pathlib import Path

from framework.io.storage import read_json
from framework.reports.commands import command, plugin_flags, typeable
from framework.reports.comparison import Ranking
from framework.reports.results import Entry, Result
from framework.reports.verdicts import leads
from framework.store.run_folder import SWEEP_RECORD

MORE_SEEDS = "More seeds may settle what is open:"
_USUAL_SEEDS = 3


def seed_commands(ranking: Ranking) -> list[str]:
    """They bring the contenders to three seeds, or double them. Afterwards the same `compare` finds the new runs."""
    if not (undecided := [entry for entry, lead in leads(ranking).items() if lead.needs_seeds]):
        return []
    entries = [ranking.reference, *undecided]
    fewest = min(entry.seeds for entry in entries)
    used = [seed for entry in ranking.entries for seed, _ in entry.repeats if isinstance(seed, int)]
    start, count = max(used, default=0) + 1, max(_USUAL_SEEDS - fewest, fewest)
    seeds = "seed=" + ",".join(map(str, range(start, start + count)))
    results = [result for entry in entries for result in entry.results]
    if sweep := _listed_sweep(results):
        more = [] if any(entry.unfinished for entry in entries) else [seeds]
        return [command("resume", typeable(sweep), *more, *plugin_flags(results[0].run))]
    return [_train_again(entry, seeds) for entry in entries[:2]]


def _listed_sweep(results: Sequence[Result]) -> Path | None:
    """The sweep that holds them all. An adaptive search has too many trials to repeat each."""
    folder, *others = {result.run.dir.parent for result in results}
    record = folder / SWEEP_RECORD
    return folder if not others and record.is_file() and read_json(record).get("sweeper") != "optuna" else None


def _train_again(entry: Entry, seeds: str) -> str:
    result = entry.results[0]
    anew = ("seed", "run_dir", "plugins", *(["data.fold"] if len(entry.by_fold) > 1 else []))
    kept = [override for override in result.record.get("overrides", ()) if override.partition("=")[0] not in anew]
    folder = typeable(result.run.dir / seeds.replace("=", "-").replace(",", "-"))
    return command("train", "-m", *kept, seeds, f"run_dir={folder}", *plugin_flags(result.run))
