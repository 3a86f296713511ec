"""`seqlab serve`."""

import asyncio
import base64
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import framework
from framework.core.errors import DataError
from framework.serving.app import create_app
from framework.serving.requests import Limits


@pytest.fixture
def client_of(run_of):
    return lambda kind, **limits: TestClient(
        create_app(framework.load(run_of(kind)), Limits(**limits)), "http://localhost"
    )


def post(client, inputs, status=200, **options):
    response = client.post("/predict", json={"inputs": inputs, **options})
    assert response.status_code == status, response.text
    return response.json()["predictions" if status == 200 else "detail"]


@pytest.mark.parametrize(
    ("kind", "inputs"),
    [
        ("classify", ["red cat", "小猫", ""]),
        ("entities", ["a cat runs", ["red", "dog"]]),
        ("translate", ["red cat"]),
        (
            "forecast",
            [
                {"shop": "north", "date": f"2024-01-{d:02}", "promotion": 0, "sales": d if d < 17 else None}
                for d in range(1, 31)
            ],
        ),
    ],
)
def test_the_server_answers_as_python_does(client_of, run_of, kind, inputs):
    assert post(client_of(kind), inputs) == framework.load(run_of(kind)).predict(inputs)


def test_it_describes_itself(client_of):
    client = client_of("classify", inputs=7)
    assert client.get("/health").json()["limits"]["inputs"] == 7
    route = client.get("/openapi.json").json()["paths"]["/predict"]["post"]
    assert "inputs" in route["requestBody"]["content"]["application/json"]["schema"]["properties"]


def test_an_image_arrives_as_bytes_and_no_input_names_a_file(client_of, run_of):
    Image.effect_noise((20, 20), 50).save(path := Path("a.png").absolute())
    client = client_of("images")
    assert post(client, [base64.b64encode(path.read_bytes()).decode()]) == framework.load(run_of("images")).predict(
        path
    )
    assert "inputs[0]" in post(client, [str(path)], 422)
    assert "row" in post(client_of("forecast"), [str(path)], 422)
    assert "pixels" in post(client_of("images", pixels=500), [base64.b64encode(path.read_bytes()).decode()] * 2, 413)


@pytest.mark.parametrize(
    ("kind", "body", "status", "message"),
    [
        ("classify", {"inputs": ["a"] * 4}, 413, "limit is 3"),
        ("classify", {"inputs": ["a" * 51]}, 413, "50 characters"),
        ("classify", {"inputs": ["a" * 2000]}, 413, "1,000 bytes"),
        ("classify", {"inputs": ["a", 5]}, 422, "inputs[1]"),
        ("classify", {"inputs": "a"}, 422, "inputs"),
        ("classify", {"inputs": ["a"], "beam": 2}, 422, "does not generate"),
        ("classify", {"inputs": ["a"], "bean": 2}, 422, "bean"),
        ("language_model", {"inputs": ["a"], "max_tokens": 9}, 413, "max_tokens"),
        ("translate", {"inputs": ["a"], "beam": 1000}, 413, "beam"),
        ("regress", {"inputs": [{"age": 3}]}, 422, "no column"),
    ],
)
def test_limits_and_bad_requests(client_of, kind, body, status, message):
    response = client_of(kind, inputs=3, characters=50, body_bytes=1000, tokens=8).post("/predict", json=body)
    assert response.status_code == status and message in response.json()["detail"]


def test_requests_share_batches_a_bad_one_fails_alone_and_a_full_queue_says_so(run_of):
    model, sizes, go_on = framework.load(run_of("classify")), [], threading.Event()
    answer, texts = model.answer, [f"red {'cat ' * n}" for n in range(5)]
    expected = model.predict(texts)

    def held(examples, *rest):
        sizes.append(len(examples))
        go_on.wait(60)
        if any(example.texts == ("bad",) for example in examples):
            raise DataError("A bad input.")
        return answer(examples, *rest)

    async def ask():
        transport = httpx.ASGITransport(create_app(model, Limits(queue=5)))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            asked = [asyncio.create_task(client.post("/predict", json={"inputs": texts[:1]}))]
            while not (sizes or asked[0].done()):
                await asyncio.sleep(0.01)
            asked += [
                asyncio.create_task(client.post("/predict", json={"inputs": [t]})) for t in [*texts[1:], "bad", "late"]
            ]
            await asked[-1]
            go_on.set()
            return await asyncio.gather(*asked)

    model.answer = held
    responses = asyncio.run(ask())
    assert [response.status_code for response in responses] == [200] * 5 + [422, 503] and sizes[:2] == [1, 5]
    for response, own in zip(responses, expected, strict=False):
        assert response.json()["predictions"][0]["probabilities"] == pytest.approx(own["probabilities"], abs=1e-6)


@contextmanager
def serving(*arguments):
    command = [sys.executable, "-m", "framework", "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield process, re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            process.kill()


def test_an_export_is_tried_in_a_browser(seqlab, run_of, tab):
    seqlab("export", run_of("tag").dir, "shipped")
    Path("examples.txt").write_text("red cat\n")
    with serving("shipped", "--examples", "examples.txt") as (_, address):
        assert address.startswith("http://127.0.0.1:")
        tab.open(address)
        tab.find("#examples button").click()
        assert tab.until(lambda: tab.texts("mark small")) == framework.load("shipped").predict("red cat")[0]["tags"]


SLOW = """
import pathlib, time
from framework.inference.model import Model
answer = Model.answer
def slowly(*arguments):
    pathlib.Path("begun").touch()
    time.sleep(1.5)
    return answer(*arguments)
Model.answer = slowly
"""


def test_sigterm_finishes_the_request_in_flight(run_of):
    Path("slow.py").write_text(SLOW)
    with serving(run_of("classify").dir, "--plugins", "slow.py") as (process, address):

        def stop():
            while not Path("begun").exists() and process.poll() is None:
                time.sleep(0.02)
            process.send_signal(signal.SIGTERM)

        threading.Thread(target=stop).start()
        response = httpx.post(f"{address}/predict", json={"inputs": ["cat"]}, timeout=120, trust_env=False)
        assert response.status_code == 200 and process.wait(60) == 0
