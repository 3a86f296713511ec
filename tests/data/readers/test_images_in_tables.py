"""Images that a table names, alone or beside other columns."""

import base64
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import framework
from framework.core.errors import DataError
from framework.data.readers.table import TableReader
from tests.training.recipes import QUICK

DATA = ["data=table", "data.train=set/a.csv", "data.image=image", "data.val_share=0.2", *QUICK]


@pytest.fixture
def frame():
    """Each of `colour`, `big` and `praised` shows in one column alone."""
    Path("set/photos").mkdir(parents=True)
    rows = []
    for n in range(40):
        colour, big, praised = ("red", "blue")[n % 2], n // 2 % 2, n // 4 % 2
        Image.new("RGB", (8, 8), colour).save(f"set/photos/p{n}.png")
        note = f"{('a poor', 'a fine')[praised]} photo"
        rows.append({"image": f"photos/p{n}.png", "area": 100 * big + n, "note": note, "colour": colour})
        rows[-1]["kind"] = f"{colour} {big} {praised}"
    pd.DataFrame(rows).to_csv("set/a.csv", index=False)
    return pd.DataFrame(rows)


def reader(**options):
    return TableReader(train="set/a.csv", image="image", label="colour", **options)


@pytest.mark.parametrize("form", ["photos/p{}.png", "photos\\p{}.png", "set/photos/p{}.png", "p{}.png", "p{}"])
def test_an_image_is_found_by_its_path_or_its_name(frame, form):
    frame.assign(image=[form.format(n) for n in range(40)]).to_csv("set/a.csv", index=False)
    assert [e.image for e in reader().read(Path("set/a.csv"))] == [Path(f"set/photos/p{n}.png") for n in range(40)]


def test_a_changed_image_is_noticed_and_a_missing_one_is_named(frame):
    before = reader().digests
    Image.new("RGB", (8, 8), "green").save("set/photos/p3.png")
    assert reader().digests != before
    Path("set/photos/p3.png").unlink()
    with pytest.raises(DataError, match=r'line 5: "photos/p3.png" in column "image" is no file'):
        list(reader().read(Path("set/a.csv")))


def test_images_alone(frame, seqlab):
    run = framework.train(["model=resnet", *DATA, "data.label=colour", "trainer.max_steps=30"])
    assert seqlab("predict", run.dir, "-i", "set/a.csv").out.split() == ["red", "blue"] * 20
    assert seqlab("predict", run.dir, "set/photos/p1.png").out.split() == ["blue"]
    assert framework.load(run).predict(Image.new("RGB", (8, 8), "red"))[0]["prediction"] == "red"


def test_images_beside_a_text_and_a_number(frame, seqlab):
    beside = ["data.label=kind", "data.text=note", "data.numeric=area", "optimizer.lr=0.03", "trainer.max_steps=120"]
    run = framework.train(["model=resnet", "embedding.width=4", *DATA, *beside])
    assert seqlab("predict", run.dir, "-i", "set/a.csv").out.splitlines() == frame["kind"].tolist()
    model = framework.load(run)
    assert [one["prediction"] for one in model.predict(frame.assign(image="set/" + frame["image"]))] == [*frame["kind"]]
    row = {"image": base64.b64encode(Path("set/photos/p1.png").read_bytes()).decode(), "area": 120, "note": "fine"}
    assert model.task.converter.from_request(row, 10_000).image.getpixel((0, 0)) == (0, 0, 255)
    with pytest.raises(DataError, match="base64"):  # A request cannot have a file read.
        model.task.converter.from_request(row | {"image": "set/photos/p1.png"}, 10_000)
