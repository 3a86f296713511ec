import shutil
from pathlib import Path

from framework.io.storage import read_yaml, write_yaml


def test_a_run_or_its_model_is_described_as_its_overrides_are(seqlab, trained):
    overrides = "model=lstm data=recall data.examples=60 data.batch_size=32"
    run, planned = trained(overrides), seqlab("describe", *overrides.split()).out
    assert seqlab("describe", run.dir).out == seqlab("describe", run.model_dir).out == planned
    assert "either" in seqlab("describe", run.dir, "encoder.width=3", status=2).err


def test_without_its_data_a_model_is_described_without_shapes(seqlab, trained):
    run = trained("model=lstm data=recall data.examples=60")
    config = read_yaml(shutil.copytree(run.model_dir, Path("a=b")) / "config.yaml")
    config["data"] = {"name": "table", "train": "gone.csv", "text": "text", "label": "label"}
    write_yaml(Path("a=b/config.yaml"), config)
    result = seqlab("describe", "a=b")
    assert f"Total: {run.metrics['parameters']:,} parameters" in result.out and "shapes are left out" in result.err
