"""The one scheduler of trials, for every sweeper and for `auto`.

A search keeps nothing that is not in the records of its trials. So whatever stops it, it goes on by being asked again.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

from framework import runs
from framework.core.errors import Stopped
from framework.core.signals import DeferredSignals
from framework.store.run_folder import STOP_REQUEST, Run
from framework.sweeps.trials import Proposal, Trial, add_trials, trials_of


class Search(Protocol):
    """Decides what is trained next."""

    def propose(self, trials: Sequence[Run], at_once: int | None) -> Sequence[Proposal]:
        """The next trials, given all earlier ones; none ends the search. `at_once` can run side by side, if known."""


def run_trials(
    folder: Path,
    search: Search,
    launch: Callable[[list[Trial]], None],
    at_once: int | None = 1,
    admit: Callable[[dict[str, Any]], None] = lambda _: None,
) -> None:
    """Propose and train, round after round. `launch` returns once its trials have ended, or were asked to stop.

    `admit` may refuse a config before its trial has a folder.
    """
    while not (folder / STOP_REQUEST).exists() and (proposals := search.propose(trials_of(folder), at_once)):
        for plan in filter(None, (proposal.candidate.plan for proposal in proposals)):
            admit(plan.config)
        launch(add_trials(folder, proposals))


@contextmanager
def stoppable(folder: Path, plugins: Sequence[str] | None, elsewhere: bool = False) -> Iterator[None]:
    """Hold the folder, and make a stop end all trials. Those that run `elsewhere` are asked to save and stop."""
    request = folder / STOP_REQUEST
    signals = DeferredSignals(request.touch)
    message = f"The search has stopped, and keeps what is done. To go on: {runs.command('resume', folder, plugins)}"
    with Run(folder).locked():
        request.unlink(missing_ok=True)
        try:
            with signals if elsewhere else nullcontext():
                yield
        except KeyboardInterrupt as stop:
            raise Stopped(message, stop.exit_status if isinstance(stop, Stopped) else 130) from None
        finally:
            request.unlink(missing_ok=True)
    if signals.received:
        raise Stopped(message, 128 + signals.received)
