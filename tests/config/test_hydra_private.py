"""If one of these fails, Hydra has moved a private name, and `framework/config/hydra_private.py` must follow."""

import inspect
import re
from pathlib import Path

import pytest
from hydra.core.utils import JobReturn, JobStatus

import framework
from framework.config import hydra_private
from framework.config.overrides import parse

ADVICE = "Hydra has changed a private name. Mend framework/config/hydra_private.py."


def test_no_other_file_has_hydras_private_names_or_a_mock():
    found = [
        path.name
        for path in Path(framework.__file__).parent.rglob("*.py")
        if re.search(r"hydra\._internal|\._return_value|(import|from) unittest", path.read_text(encoding="utf-8"))
    ]
    assert found == ["hydra_private.py"]


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("compose_config", "config_name overrides run_mode"),
        ("get_mode", "config_name overrides"),
        ("run", "config_name task_function overrides"),
        ("multirun", "config_name task_function overrides"),
        ("show_cfg", "config_name overrides cfg_type package resolve"),
        ("show_info", "info config_name overrides"),
        ("hydra_help", "config_name args_parser args"),
    ],
)
def test_the_application_has_the_methods_that_are_called(method, arguments):
    found = inspect.signature(getattr(hydra_private.Hydra, method, lambda: None)).parameters
    assert " ".join(found).startswith(f"self {arguments}"), ADVICE


def test_folders_are_searched_in_the_order_given(tmp_path):
    hydra = hydra_private.make_hydra(tmp_path, {"first": tmp_path}, {"last": tmp_path})
    providers = [source.provider for source in hydra.config_loader.get_sources()]
    assert providers == ["hydra", "first", "main", "last", "schema"], ADVICE


def test_a_grid_and_a_jobs_error_are_found():
    assert hydra_private.grid_of([parse("a=1,2"), parse("b=3")]) == [["a=1", "b=3"], ["a=2", "b=3"]], ADVICE
    result = JobReturn(status=JobStatus.FAILED)
    result.return_value = error = KeyError()
    assert hydra_private.error_of(result) is error, ADVICE
