"""Progress in a terminal and in a pipe."""

import os
import sys
import threading
from contextlib import redirect_stderr, suppress

import pytest

import framework
from framework.training import console
from tests.training.recipes import recipe


def in_a_terminal(*overrides):
    reader, writer = os.openpty()
    chunks = []

    def read():
        with suppress(OSError):  # Linux ends a closed terminal with an error.
            chunks.extend(iter(lambda: os.read(reader, 4096), b""))

    thread = threading.Thread(target=read)
    thread.start()
    with open(writer, "w", encoding="utf-8") as terminal, redirect_stderr(terminal):
        framework.train(recipe("classify", "trainer.max_steps=9", *overrides))
    thread.join()
    os.close(reader)
    return b"".join(chunks).decode()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_and_its_cursor_back(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    shown = in_a_terminal()
    assert "━" in shown and "step 9/9  loss" in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")
    assert "step" not in in_a_terminal("trainer.enable_progress_bar=false")


def test_a_pipe_gets_plain_lines_and_the_log_every_validation(seqlab, monkeypatch, tmp_path):
    monkeypatch.setattr(console, "_QUIET_SECONDS", 1e9)
    result = seqlab("train", *recipe("classify", "trainer.max_epochs=3", "run_dir=run"))
    assert "\x1b" not in result.err and "\r" not in result.err and "Lightning" not in result.err
    assert result.err.count("val/loss") == 1 and "epoch" not in result.out
    assert (tmp_path / "run/train.log").read_text(encoding="utf-8").count("  val/loss ") == 3
