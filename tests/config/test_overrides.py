"""An option whose type is text gets the characters that were typed."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from framework.config.composition import plan
from framework.config.overrides import as_typed, for_hydra, parse, value_of
from framework.store.run_folder import Run, find_runs

NAMES = ["0", "00", "1e3", "1.50", "false", "2024_01", "NULL", "inf", "-0", "+1"]
TABLE = ["model=ngrams", "data=table", "data.train=t.csv"]
QUICK = ["trainer.logger=false", "trainer.max_steps=1"]


@given(st.sampled_from(NAMES) | st.text("0123456789_.e+-", min_size=1, max_size=6))
def test_text_comes_through_as_typed_alone_in_a_list_and_in_a_sweep(name):
    for key in ("run_dir", "init", "data_dir", "data.train", "data.label", "hydra.run.dir"):
        assert value_of(f"{key}={name}") == name and as_typed(for_hydra(f"{key}={name}", ())) == f"{key}={name}"
    assert value_of(f"data.text=[{name}, a,'b,1']") == [name, "a", "b,1"]
    swept = parse(for_hydra(f"data.label={name},1", ())).sweep_string_iterator()
    assert [parse(f"key={value}").value() for value in swept] == [name, "1"]


def test_other_types_are_read_as_before():
    typed = ["seed=0", "optimizer.lr=1e3", "fast=false", "logger=false", "run_dir=null", "data.fold=1"]
    assert [value_of(override) for override in typed] == [0, 1000.0, False, False, None, 1]


def test_labels_in_a_mapping_stay_as_typed():
    columns = [*TABLE, "data.text=1.50", "data.label=true"]
    config = plan([*columns, "data.label_map={007:1.50, true:'a,b'}", "task.class_weights={1.50:2}"]).config
    assert (config["data"]["text"], config["data"]["label"]) == ("1.50", "true")
    assert config["data"]["label_map"] == {"007": "1.50", "true": "a,b"}
    assert config["task"]["class_weights"] == {"1.50": 2}


def test_train_sweeps_and_auto_honour_such_a_folder(seqlab, no_report):
    Path("t.csv").write_text("01,1e3\n" + "".join(f"word{row} kind{row % 2},{row % 2}\n" for row in range(60)))
    data = [*TABLE[1:], "data.text=01", "data.label=1e3"]
    seqlab("train", TABLE[0], *data, *QUICK, "run_dir=0")
    seqlab("train", "-m", *data, *QUICK, "init=0", "run_dir=1.50")
    seqlab("auto", *data, QUICK[0], "planned_steps=1", "--minutes=0.001", "run_dir=false")
    assert Run(Path("0")).config["data"]["label"] == "1e3" and Run(Path("false")).status == "done"
    assert [Path(run.config["init"]).name for run in find_runs(Path("1.50"))] == ["0"]
    assert not Path("outputs").exists()
