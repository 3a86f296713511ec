"""A sweep's folder, for programs and notebooks."""

import html
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from framework.config.overrides import key_of
from framework.core.errors import ConfigError, TrainingError
from framework.reports.comparison import Comparison
from framework.reports.report import comparison_page
from framework.store.run_folder import Run, find_runs, flat_settings

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Sweep:
    """It reads its folder each time, so it also shows what `resume` has added."""

    dir: Path

    def __fspath__(self) -> str:
        return str(self.dir)

    @property
    def trials(self) -> list[Run]:
        """All of them, in the order of their names."""
        return find_runs(self.dir)

    @property
    def best(self) -> Run:
        """Of the settings that are best on average, the run that is best by validation."""
        rankings = Comparison(self.trials).rankings
        if not rankings:
            raise TrainingError(f"No trial in {self.dir} is done. The column `reason` of frame() says why.")
        if len(rankings) > 1:
            raise ConfigError(f"The trials in {self.dir} differ in their data or metric, so none is best. See frame().")
        return rankings[0].best_run(rankings[0].entries[0])

    def frame(self) -> "pandas.DataFrame":
        """A row for each trial: its name, `status`, `role` and `reason`, the typed settings, and its metrics."""
        import pandas

        rows = []
        for trial in self.trials:
            record = trial.record
            settings = flat_settings(trial.config, record.get("names", {}))
            typed = {key_of(override): override.partition("=")[2] for override in record.get("overrides", ())}
            row = {"trial": trial.dir.name, "status": trial.status, "role": record.get("role", "judged")}
            row |= {"reason": record.get("reason"), "seed": settings.get("seed")}
            row |= {key: settings.get(key, text) for key, text in typed.items()}
            rows.append(row | {"steps": record.get("steps")} | trial.metrics)
        return pandas.DataFrame(rows)

    def _repr_html_(self) -> str:
        """The report's tables and curves, in a frame that keeps its style apart from the notebook's."""
        page = html.escape(comparison_page(Comparison(self.trials)).html())
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 48em; border: none"></iframe>'
