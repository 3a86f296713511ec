"""Which tests get the mark `slow`, and so are left out by `make test-quick`. Only this file decides that."""

import pytest

# Each entry is the start of a test's id, below this folder. `pytest --durations=50 -m "not slow"` finds new ones.
SLOW = (
    "cli/test_commands.py::test_predict_imports_neither",
    "cli/test_files.py::test_no_output_replaces",
    "compatibility/test_first_release.py::test_a_stored_sweep",
    "compatibility/test_second_release.py::test_a_stopped_run",
    "compatibility/test_second_release.py::test_a_stored_grid",
    "config/test_overrides.py::test_train_sweeps_and_auto",
    "export/test_ctranslate.py::test_a_trained_model",
    "export/test_exporting.py::test_an_export_runs_with_its_own_requirements",
    "export/test_exporting.py::test_int8",
    "huggingface/test_published.py",
    "inference/test_whole_inputs.py",
    "insight/test_insight.py::test_on_recall",
    "nn/test_compiled.py",
    "reports/test_rescoring.py",
    "reports/test_run_report.py::test_in_a_browser",
    "reports/test_run_report.py::test_latex_compiles",
    "serving/test_origins.py::test_a_client_that_stalls",
    "serving/test_serving.py::test_an_export_is_tried_in_a_browser",
    "serving/test_serving.py::test_sigterm",
    "sweeps/test_auto.py",
    "sweeps/test_fair.py",
    "sweeps/test_launchers.py",
    "sweeps/test_manual.py",
    "sweeps/test_resumed_launchers.py",
    "tasks/test_forecast.py::test_the_defaults_beat",
    "tasks/test_forecast.py::test_the_interval_covers",
    "tasks/test_plugins.py",
    "tasks/test_pretrain.py::test_training_learns",
    "tasks/test_tag.py::test_a_sweep",
    "test_docs.py::test_the_tutorial",
    "test_every_job.py",
    "test_packaging.py::test_a_wheel",
    "test_packaging.py::test_an_export",
    "training/test_board.py::test_hparams",
    "training/test_processes.py",
    "training/test_sharding.py",
    "training/test_stopping.py",
    "training/test_transfer.py::test_an_image_model",
)
SLOW_FIXTURES = {"follow", "real_data", "seqlab_process"}  # A page of the manual, a named data set, a new process.
# Here every case of a parametrized test is quick. Elsewhere only the first one is.
EVERY_CASE = ("core/", "data/", "decoding/", "io/", "text/")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of the quick tier, as tests/tiers.py decides")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    seen = set()
    for item in items:
        function = item.nodeid.removeprefix("tests/").partition("[")[0]
        further_case = function in seen and not function.startswith(EVERY_CASE)
        if further_case or function.startswith(SLOW) or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
        seen.add(function)
