"""What the page sends: typed entries or dropped files, which become examples by the code that `predict` uses."""

import base64
import re
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from framework.core.errors import ConfigError, DataError, UserError
from framework.core.messages import collected_notices, counted
from framework.data import Example
from framework.data.fields.form import Control, Form
from framework.data.fields.source import Reading, Source
from framework.decoding import Search
from framework.inference.model import Model
from framework.io.compression import byte_blocks, open_bytes
from framework.serving.requests import Limits, Request, TooLarge, checked, search_of

_MOST_GROWTH = 10  # A packed file may hold so many times the limit of a request.
_PASTED = "The table"
_SEARCH = {
    "beam": ("Beam width", "How many texts to pursue at once"),
    "n_best": ("Answers", "How many of the best to list"),
    "length_penalty": ("Length penalty", "Higher favours longer texts"),
    "temperature": ("Temperature", "Above 0 it picks at random, more boldly if higher"),
    "top_k": ("Top k", "Pick among so many likeliest tokens"),
    "top_p": ("Top p", "Pick among tokens with this much probability"),
    "seed": ("Seed", "Another gives other random picks"),
    "max_tokens": ("Most tokens", "Where to stop"),
}


class Upload(BaseModel):
    """A dropped file, with its content in base64."""

    name: str
    content: str


class Submission(BaseModel):
    """The page's controls by name, or else files."""

    model_config = ConfigDict(extra="forbid")

    entries: dict[str, str] = {}
    files: list[Upload] = []
    options: dict[str, str] = {}


@dataclass
class Received:
    """The examples of a submission. Those from files have `cells`, which stand under a `header` in the results."""

    examples: list[Example] = field(default_factory=list)
    source: str = ""  # The dropped files in words.
    header: list[str] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def search_controls(search: Search | None) -> list[Control]:
    """The options of a model that generates, with its own settings."""
    controls = []
    for name, (label, hint) in _SEARCH.items() if search else ():
        usual = vars(search)[name]
        controls.append(Control(name, "line", label, f"{hint}." + ("" if usual is None else f" Default: {usual:g}.")))
    return controls


def chosen_search(model: Model, options: dict[str, str], limits: Limits) -> Any:
    """The search that the page asks for. An error names an option as the page does."""
    given = {name: text.strip() for name, text in options.items() if name in _SEARCH and text.strip()}
    try:
        return search_of(model, Request.model_validate({"inputs": [], **given}, strict=False), limits)
    except ValidationError as error:
        first = error.errors()[0]
        kind = "a whole number" if first["type"].startswith("int") else "a number"
        raise ConfigError(f"{_SEARCH[str(first['loc'][0])][0]} should be {kind}.") from None
    except UserError as error:
        name, colon, rest = str(error).partition(":")
        raise type(error)(f"{_SEARCH.get(name, [name])[0]}{colon}{rest}") from None


def receive(form: Form, submission: Submission, limits: Limits) -> Received:
    """Read a submission within the limits. Its notices and errors name no file of this machine."""
    controls = form.controls()
    entries = {control.name: submission.entries.get(control.name, "") for control in controls}
    if submission.files:
        if not form.files or (len(submission.files) > 1 and not form.several_files):
            raise DataError("Drop one file at a time." if form.files else "This model takes one input at a time.")
        files = [(file.name, _decoded(file)) for file in submission.files]
        source = files[0][0] if len(files) == 1 else counted(len(files), "file")
        return replace(_from_files(form, files, limits), source=source)
    for control in controls:
        if control.kind in ("image", "rows") and not entries[control.name].strip():
            raise DataError("Choose an image first." if control.kind == "image" else "Paste some rows first.")
        if control.kind == "rows":
            return _from_files(form, [(_PASTED, entries[control.name].encode())], limits)
    with collected_notices() as notices:
        examples = list(checked([form.read(entries, limits.pixels)], limits))
    return Received(examples, notices=list(notices))


def plainly(message: str) -> str:
    """A message for the page's reader, who cannot follow advice about a command's options."""
    first, *rest = re.split(r"(?<=\.) ", re.sub(r"^the input(, line 1)?: ", "", message))
    return " ".join([first, *(text for text in rest if not re.search(r" (data\.|--)[a-z]", text))])


def _decoded(file: Upload) -> bytes:
    try:
        return base64.b64decode(file.content.rpartition(",")[2], validate=True)
    except ValueError:
        if file.content == "data:":  # As browsers send an empty file.
            return b""
        raise DataError(f"{file.name} did not arrive whole. Try again.") from None


def _from_files(form: Form, files: list[tuple[str, bytes]], limits: Limits) -> Received:
    if len(files) > limits.inputs:
        raise TooLarge(f"There are {len(files):,} files, and the limit is {limits.inputs:,}.")
    received = Received()
    for name, content in files:
        # Only the extensions of its name reach the disk, since they say how it is read.
        extensions = [part for part in PurePosixPath(name).suffixes[-2:] if re.fullmatch(r"\.[a-zA-Z]{1,8}", part)]
        ending = ".tsv" if name == _PASTED and b"\t" in content else "".join(extensions)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, collected_notices() as notices:
            (path := Path(folder, f"input{ending}")).write_bytes(content)
            try:
                _add_file(received, form, path, name, limits)
            except UserError as error:
                message = str(error).replace(str(path), name)
                raise type(error)(message if name in message else f"{name}: {message}") from None
        received.notices += [text.replace(str(path), name) for text in notices]
    return received


def _add_file(received: Received, form: Form, path: Path, name: str, limits: Limits) -> None:
    _refuse_swelling(path, _MOST_GROWTH * limits.body_bytes)
    inputs = form.read_file(Source([], path, Reading(), path), limits.pixels)
    if not (items := list(islice(inputs.items, limits.rows + 1))):
        raise DataError(f"{name} has no rows.")
    if len(received.examples) + len(items) > limits.rows:
        raise TooLarge(f"{name} has over {limits.rows:,} inputs, which is the limit. Send them in parts.")
    examples = [replace(example, origin=example.origin.replace(str(path), name)) for example, _ in items]
    received.examples = list(checked([*received.examples, *examples], limits))
    received.header = ["file", *inputs.header] if form.several_files else inputs.header
    received.cells += [[name, *cells] if form.several_files else cells for _, cells in items]


def _refuse_swelling(path: Path, most: int) -> None:
    """A small file that is gzipped, a workbook or Parquet may stand for more than fits in memory."""
    size = 0
    for block in byte_blocks(path):
        if (size := size + len(block)) > most:
            break
    with open_bytes(path) as file, suppress(zipfile.BadZipFile, ImportError, ValueError):  # Its reader will say why.
        start = file.read(4)
        if size <= most and start == b"PK\x03\x04":
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        elif size <= most and start == b"PAR1":
            from pyarrow.parquet import read_metadata

            facts = read_metadata(file)
            groups = (facts.row_group(number).total_byte_size for number in range(facts.num_row_groups))
            size = max(8 * facts.num_rows * facts.num_columns, sum(groups))
    if size > most:
        raise TooLarge(f"{path} unpacks to over {most:,} bytes, which is the limit.")
