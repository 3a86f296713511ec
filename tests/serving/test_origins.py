"""The server answers only its own page and programs, and no client keeps it from stopping."""

import re
import signal
import socket
import subprocess
import sys

import pytest
from fastapi.testclient import TestClient

import framework
from framework.serving.app import create_app
from framework.serving.requests import Limits


def status(run_of, headers, **options):
    client = TestClient(create_app(framework.load(run_of("classify")), Limits(), **options), "http://localhost:8000")
    headers = {"Content-Type": "application/json"} | headers
    return client.post("/predict", content='{"inputs": ["red"]}', headers=headers).status_code


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({}, 200),
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000", "Content-Type": "Application/JSON; charset=utf-8"}, 200),
        ({"Host": "other.example:8000"}, 403),
        ({"Host": "localhost.other.example", "Origin": "http://localhost.other.example"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
    ],
)
def test_only_its_own_host_origin_and_type(run_of, headers, expected):
    assert status(run_of, headers) == expected


def test_a_proxy_is_named_and_an_open_server_answers_under_its_addresses(run_of):
    proxy = {"proxies": ["Models.example"]}
    assert status(run_of, {"Host": "models.example", "Origin": "https://models.example"}, **proxy) == 200
    assert status(run_of, {"Origin": "https://models.example"}, **proxy) == 200
    assert status(run_of, {"Host": "other.example"}, **proxy) == 403
    assert status(run_of, {"Host": "192.0.2.7:8000"}, address="0.0.0.0") == 200
    assert status(run_of, {"Host": "other.example"}, address="0.0.0.0") == 403


def test_a_client_that_stalls_does_not_hold_off_sigterm(run_of):
    command = [sys.executable, "-m", "framework", "serve", run_of("classify").dir, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+)$", server.stderr.readline())[1])
            with socket.create_connection(("127.0.0.1", port), timeout=120) as client:
                client.sendall(
                    b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                    b"Expect: 100-continue\r\nContent-Length: 100\r\n\r\n"
                )
                assert b"100 Continue" in client.recv(100)  # The server is now waiting for the body.
                server.send_signal(signal.SIGTERM)
                assert server.wait(120) == 0 and "Traceback" not in server.stderr.read()
        finally:
            server.kill()
