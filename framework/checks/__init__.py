"""The contract checks, for `seqlab check` and for a user's own tests.

Each takes a component as `(kind, name, **options)`, puts it in small models wherever it can stand, and raises
`ContractError`, which is an `AssertionError`, if it breaks its contract.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from framework.checks import contracts
from framework.checks.contracts import ContractError
from framework.checks.placements import Placement, placements
from framework.core.errors import ConfigError
from framework.core.registry import Part

__all__ = [
    "ContractError",
    "check",
    "check_causality",
    "check_fast_paths",
    "check_gradients",
    "check_padding",
    "check_saving",
    "check_stepping",
]

CHECKS: dict[str, Callable[[Placement], None]] = {
    "padding": contracts.padding,
    "causality": contracts.causality,
    "stepping": contracts.stepping,
    "gradients": contracts.gradients,
    "saving": contracts.saving,
    "fast paths": contracts.fast_paths,
}
_OF_GENERATORS = ("causality", "stepping")


class CheckResult(NamedTuple):
    """One check of a component in one place."""

    place: str
    check: str
    failure: ContractError | None


def run_checks(part: Part[Any], names: tuple[str, ...] = tuple(CHECKS)) -> Iterator[CheckResult]:
    """Run the named checks wherever they apply. An error in the component's code is a failure."""
    for placement in placements(part):
        for name in names:
            if placement.generates or name not in _OF_GENERATORS:
                yield CheckResult(placement.title, name, contracts.attempt(CHECKS[name], placement))


def _require(names: tuple[str, ...], kind: str, name: str, options: dict[str, Any]) -> None:
    found = list(run_checks(Part.from_config(kind, {"name": name, **options}), names))
    if not found:
        raise ConfigError(f'No check of {" or ".join(names)} applies to the {kind} "{name}".')
    for place, check_name, failure in found:
        if failure:
            raise ContractError(f'The {kind} "{name}" fails "{check_name}" {place}: {failure}') from failure


def check(kind: str, name: str, **options: Any) -> None:
    """All of the checks below that apply."""
    _require(tuple(CHECKS), kind, name, options)


def check_padding(kind: str, name: str, **options: Any) -> None:
    """A row gives the same outputs alone as in a padded batch, and an empty row gives finite ones."""
    _require(("padding",), kind, name, options)


def check_causality(kind: str, name: str, **options: Any) -> None:
    """In a language model and in a decoder, no output depends on a later token."""
    _require(("causality",), kind, name, options)


def check_stepping(kind: str, name: str, **options: Any) -> None:
    """Reading a token at a time equals the whole pass, also when a search reorders the rows."""
    _require(("stepping",), kind, name, options)


def check_gradients(kind: str, name: str, **options: Any) -> None:
    """Every parameter gets a finite gradient that is not zero."""
    _require(("gradients",), kind, name, options)


def check_saving(kind: str, name: str, **options: Any) -> None:
    """A new model with the saved weights gives the same outputs."""
    _require(("saving",), kind, name, options)


def check_fast_paths(kind: str, name: str, **options: Any) -> None:
    """Outputs and gradients are the same with `fast=false`."""
    _require(("fast paths",), kind, name, options)
