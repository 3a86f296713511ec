"""Which tests get the mark `slow`, and so are left out by `make test-quick`. Only this file decides that."""

import pytest

# Each entry is the start of a test's id, below this folder. `pytest --durations=50 -m "not slow"` finds new ones.
SLOW = (
    "cli/test_commands.py::test_predict_imports_neither",
    "cli/test_files.py::test_no_output_replaces",
    "cli/test_inputs.py",
    "compatibility/test_first_release.py::test_a_stored_sweep",
    "compatibility/test_second_release.py",
    "config/test_overrides.py::test_train_sweeps_and_auto",
    "data/readers/test_images_in_tables.py",
    "data/readers/test_probes.py::test_a_model_that",
    "data/readers/test_series.py::test_a_model_keeps",
    "data/readers/test_series.py::test_labelled_rows",
    "data/test_folds.py::test_one_command",
    "data/test_record.py",
    "export/test_ctranslate.py",
    "export/test_exporting.py::test_an_export_runs_with_its_own_requirements",
    "export/test_exporting.py::test_every_model_file",
    "export/test_exporting.py::test_int8",
    "export/test_exporting.py::test_the_graph_can",
    "huggingface/test_published.py",
    "huggingface/test_publishing.py",
    "huggingface/test_round_trips.py",
    "inference/test_frames.py",
    "inference/test_whole_inputs.py",
    "insight/test_insight.py::test_on_recall",
    "insight/test_insight.py::test_several_runs",
    "nn/test_compiled.py",
    "nn/test_fast_paths.py::test_the_transformer_exports",
    "reports/test_compare.py::test_compare_imports",
    "reports/test_pages.py::test_each_metric",
    "reports/test_rescoring.py",
    "reports/test_run_report.py",
    "reports/test_verdicts.py",
    "serving/test_origins.py::test_a_client_that_stalls",
    "serving/test_serving.py::test_sigterm",
    "serving/test_submissions.py",
    "store/test_inputs.py::test_a_pending",
    "store/test_inputs.py::test_a_stored_search",
    "sweeps/test_adaptive.py",
    "sweeps/test_auto.py",
    "sweeps/test_fair.py",
    "sweeps/test_forking.py",
    "sweeps/test_launchers.py",
    "sweeps/test_lessons.py",
    "sweeps/test_manual.py",
    "sweeps/test_open_sweeps.py",
    "sweeps/test_resumed_launchers.py",
    "sweeps/test_sweeps.py",
    "sweeps/test_widening.py",
    "tasks/test_few_labels.py",
    "tasks/test_forecast.py",
    "tasks/test_many_series.py",
    "tasks/test_metrics.py",
    "tasks/test_multilabel.py",
    "tasks/test_plugins.py",
    "tasks/test_pretrain.py::test_training_learns",
    "tasks/test_tag.py::test_a_sweep",
    "test_docs.py::test_the_tutorial",
    "test_every_job.py",
    "test_examples.py",
    "test_packaging.py::test_a_wheel",
    "test_packaging.py::test_an_export",
    "text/test_tokenizers.py::test_spelling",
    "training/test_board.py",
    "training/test_distillation.py",
    "training/test_lightning.py",
    "training/test_lora.py",
    "training/test_muon.py",
    "training/test_plugin_accelerator.py",
    "training/test_probe.py",
    "training/test_processes.py",
    "training/test_refit.py",
    "training/test_resuming.py",
    "training/test_sharding.py",
    "training/test_stopping.py",
    "training/test_transfer.py",
)
# A page of the manual, a named data set, a new process, a browser.
SLOW_FIXTURES = {"follow", "real_data", "seqlab_process", "tab"}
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
