"""What the page is sent, and the examples that it offers, without a browser."""

import base64
import gzip
import html
import io
import json
import re
from pathlib import Path

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import framework
from framework.core.plugins import load_plugins
from framework.core.registry import components
from framework.serving.app import create_app
from framework.serving.examples import examples_in
from framework.serving.requests import Limits
from tests.training.recipes import QUICK

STORED = Path(__file__).parents[1] / "compatibility"


def client_of(run, examples=None, **limits):
    model = framework.load(run)
    given = examples_in(model, examples) if examples else ()
    return TestClient(create_app(model, Limits(**limits), examples=given), "http://localhost")


def offered(client):
    return [json.loads(entries) for entries in re.findall("data-entries='([^']*)'", client.get("/").text)]


def send(client, status=200, files=None, **body):
    files = [{"name": name, "content": base64.b64encode(content).decode()} for name, content in (files or {}).items()]
    response = client.post("/answer", json=body | {"files": files})
    assert response.status_code == status, response.text
    return html.unescape(response.json()["html" if status == 200 else "detail"])


def test_examples_come_from_a_file_only_on_request(run_of, seqlab):
    run = run_of("entities")
    assert not any("cat" in entries["Text"].split() for entries in offered(client_of(run)))
    Path("mine.txt").write_text("".join(f"it's <cat> {n}\n" for n in range(9)))
    assert offered(client_of(run, "mine.txt")) == [{"Text": f"it's <cat> {n}"} for n in range(6)]
    assert "--examples" in seqlab("serve", run.dir, "--examples", "none.txt", status=2).err
    assert "--examples" in seqlab("serve", run.dir, "--examples", "mine.txt", "--max-characters", 3, status=2).err


DAYS = pd.date_range("2023-01-02", periods=60)
SOLD = [f"{1000 + 37 * (n % 7)},5" for n in range(60)]
LONG = {"shop": "secret", "day": DAYS.strftime("%d.%m.%Y"), "event": ["", "fair", "sale"] * 20, "sold": SOLD}
HOURS = {"Date": DAYS.repeat(24)[:60].strftime("%Y-%m-%d"), "Time": [f"{n % 24}:00" for n in range(60)], "sold": SOLD}
WIDE = pd.DataFrame([SOLD] * 8, columns=DAYS.strftime("%Y-%m-%d")).assign(name=list("abcdefgh"), kind=list("xy") * 4)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (LONG, "data.time=day data.id=shop data.target=sold data.known=event data.horizon=3"),
        (HOURS, "data.time=[Date,Time] data.target=sold data.horizon=3"),
        ({"north": SOLD, "south": SOLD}, "data.layout=columns data.horizon=3"),
        (WIDE.drop(columns="kind"), "data.layout=rows data.id=name data.horizon=3"),
        (WIDE, "task=classify data.layout=rows data.id=name data.label=kind"),
    ],
)
def test_made_up_series_suit_each_layout(table, options):
    pd.DataFrame(table).to_csv("sold.csv", sep=";", index=False)
    overrides = ["model=gru", "encoder.width=4", "data=series", "data.train=sold.csv", "trainer.max_steps=1", *QUICK]
    client = client_of(framework.train([*overrides, *options.split()]))
    examples = offered(client)
    assert len(examples) == 3 and "secret" not in client.get("/").text
    answer = send(client, entries=examples[1])
    assert "warning" not in answer
    assert 'class="shares"' in answer if "classify" in options else re.search(r"<span>1,\d\d\d</span>", answer)


def test_an_image_beside_columns_is_never_named_by_a_path():
    for number in range(12):
        Image.effect_noise((8, 8), 50).save(f"{number}.png")
    Path("t.csv").write_text("photo,size,kind\n" + "".join(f"{n}.png,{n},{n % 2}\n" for n in range(12)))
    data = "data=table data.train=t.csv data.image=photo data.numeric=size data.label=kind".split()
    client = client_of(framework.train(["model=resnet", "embedding.width=4", "trainer.max_steps=1", *data, *QUICK]))
    assert "What the model sees" in send(client, entries=offered(client)[0])
    assert "one input at a time" in send(client, 422, {"t.csv": Path("t.csv").read_bytes()})
    assert "base64" in send(client, 422, entries={"photo": "1.png", "size": "1"})


@pytest.mark.parametrize(
    ("kind", "files", "status", "message"),
    [
        ("classify", {"a.txt": b"cat\n" * 4}, 413, "a.txt has over 3 inputs, which is the limit. Send them in parts."),
        ("classify", {"a.txt": b"cat" * 20}, 413, "a.txt: A text has 60 characters, and the limit is 50 characters."),
        ("classify", {"a.gz": gzip.compress(b"a" * 10**5)}, 413, "a.gz unpacks to over 20,000 bytes, which is the"),
        ("classify", {"../a.csv": b"x,y\n1,2\n"}, 422, '../a.csv has no column "text". It has "x", "y".'),
        ("classify", {"a.csv": b"text\n"}, 422, "a.csv has no rows."),
        ("classify", {"a.txt": b"a", "b.txt": b"b"}, 422, "Drop one file at a time."),
        ("images", {"paths.txt": b"a.png\n"}, 422, "paths.txt: The image of 6 bytes is damaged"),
        ("images", {}, 422, "Choose an image first."),
        ("forecast", {}, 422, "Paste some rows first."),
    ],
)
def test_what_cannot_be_answered_is_said_plainly(run_of, kind, files, status, message):
    Image.new("L", (8, 8)).save("a.png")
    said = send(client_of(run_of(kind), rows=3, characters=50, body_bytes=2000), status, files)
    assert said.startswith(message) and "data." not in said


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_workbook_is_read_unless_it_swells(run_of, name):
    def written(texts):
        frame = pd.DataFrame({"text": texts})
        (frame.to_excel if name.endswith("xlsx") else frame.to_parquet)(name, index=False)
        return {name: Path(name).read_bytes()}

    client = client_of(run_of("classify"), body_bytes=20_000)
    assert send(client, files=written(["red cat"] * 2)).count("red cat") == 2
    assert "unpacks to over" in send(client, 413, written([f"{n}{'a' * 20_000}" for n in range(11)]))


def test_a_file_is_sampled_as_predict_samples_it(run_of):
    model = framework.load(run_of("language_model"))
    client = TestClient(create_app(model, Limits(), batch_size=2), "http://localhost")
    answer = send(client, files={"a.txt": b"red\n" * 5}, options={"max_tokens": "9"})
    table = pd.read_csv(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)"', answer)[1])))
    assert list(table["prediction"]) == [line["prediction"] for line in model.predict(["red"] * 5, max_tokens=9)]


@pytest.mark.parametrize(
    "name",
    ["release_1/characters", "release_1/transformer_lm"]
    + [f"release_2/{name}" for name in "auto complete export_forecast images regress series text_and_columns".split()],
)
def test_a_model_of_an_earlier_release_has_a_page(name):
    client = client_of(STORED / name)
    assert re.search('class="(answer|text|chart)', send(client, entries=[*offered(client), {"Text": "a"}][0]))


@pytest.mark.usefixtures("private_registry")
def test_a_plug_ins_task_gets_the_plain_view_or_that_of_the_manual(monkeypatch):
    load_plugins([STORED / "release_2/count_task.py"])
    client, names = client_of(STORED / "release_2/count"), {}
    assert "This model predicts visits from" in client.get("/").text
    entries = offered(client)[0]
    assert re.search(r"visits: </span>\d", send(client, entries=entries))
    manual = (STORED.parents[1] / "docs/extending.md").read_text("utf-8")
    exec(re.search("## A view.*?```python(.*?)```", manual, re.DOTALL)[1], names)
    monkeypatch.setattr(components("task")["count"], "view", names["GradeView"])
    client = client_of(STORED / "release_2/count")
    assert "Try the grader" in client.get("/").text and "★" in send(client, entries=entries)


def test_a_bare_encoder_shows_its_vector(run_of):
    model = framework.load(run_of("classify"))
    model.task.labels.restore({"names": ["none"], "counts": [1]})  # As an imported encoder has it.
    (expected,) = model.predict("red cat", vectors=True)
    answer = send(TestClient(create_app(model, Limits()), "http://localhost"), entries={"text": "red cat"})
    assert f"{expected['vector'][0]:.4g}, {expected['vector'][1]:.4g}" in answer
