"""A model reads new files as it read its training file, and a stored run keeps its rows."""

import json
from pathlib import Path

import pandas as pd

import framework
from framework.data.fields.series import SeriesField
from framework.data.readers.series import SeriesReader
from framework.store.migrations import migrate_config, migrate_fields
from tests.training.recipes import QUICK


def test_a_columns_decimal_mark_is_saved_with_the_model(seqlab):
    rows = [f"{50 * n:,.2f}".translate(str.maketrans(",.", ".,")) + f";{n > 50}\n" for n in range(1, 101)]
    Path("a.csv").write_text("income;label\n" + "".join(rows), encoding="utf-8")
    data = ["model=features", "data=table", "data.train=a.csv", "data.numeric=income", "data.label=label"]
    ranges = [facts["ranges"]["income"] for facts in json.loads(seqlab("inspect", *data, "--json").out).values()]
    assert (min(one["min"] for one in ranges), max(one["max"] for one in ranges)) == (50, 5000)
    run = framework.train([*data, *QUICK, "trainer.max_steps=3"])
    Path("a.csv").unlink()
    Path("new.tsv").write_text("income\tcity\n4.000\tNorth\n", encoding="utf-8")
    model = framework.load(run)
    meant, misread = (one["probabilities"] for one in model.predict([{"income": 4000}, {"income": 4.0}]))
    printed = json.loads(seqlab("predict", run.dir, "-i", "new.tsv", "--json").out)["probabilities"]
    assert abs(printed["True"] - meant["True"]) < 1e-5 < abs(printed["True"] - misread["True"])
    assert model.task.converter.from_request({"income": "4.000"}, 1).numbers == (4000,)


def stored_steps(times, frequency, **options):
    """The steps that a run of format 2 gets when it is resumed, which first reads its data as a new one would."""
    pd.DataFrame({"date": times, "sold": range(len(times))}).to_csv("a.csv", index=False)
    config = migrate_config({"data": {"name": "series", "train": "a.csv", "target": "sold", **options}}, 2)["data"]
    reader = SeriesReader("future", **{name: value for name, value in config.items() if name != "name"})
    assert reader.identity() == reader.with_options(footer=None).identity()
    reader.split("train")
    state = {"lookback": 4, "horizon": 1, "season": 1, "calendar": [], "mean": [0], "deviation": [1], "day_first": None}
    SeriesField(reader).restore(migrate_fields({"series": state | {"frequency": frequency}}, [])["series"])
    return len(next(reader.read_split("val")).value)


def test_a_stored_run_keeps_its_sundays_its_numbers_and_its_total():
    days = pd.date_range("2024-01-01", periods=69)
    assert stored_steps(days[days.day_of_week < 6], "1D", time="date") == 69
    assert stored_steps([*range(202101, 202153), 202201], 1.0, time="date") == 101
    assert stored_steps([*days.date, "Total"], 1.0) == 70
