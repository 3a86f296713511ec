"""`python -m benchmarks.size`: how time and memory grow with the data. It needs `data=imdb` and 3 GB of disk."""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from framework.data.readers.folders import TextFolderReader
from framework.io.storage import cache_folder, read_yaml

MEGABYTE = 10**6


def measure(label: str, size: str, *arguments: object, cache: Path) -> str:
    """Run a command as a process of its own, print its cost as a row, and return its output's first line."""
    command = [sys.executable, "-m", "framework", *map(str, arguments)]
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out, tempfile.TemporaryFile("w+", encoding="utf-8") as err:
        child = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | {"SEQLAB_CACHE": str(cache)})
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if child.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{err.read()}")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MEGABYTE
        if label:
            print(f"| {label} | {size} | {usage.ru_utime + usage.ru_stime:.1f} | {peak:,.0f} |", flush=True)
        return out.readline()


def write_reviews(path: Path, reviews: list[tuple[str, str]], copies: int) -> None:
    """Each copy gets a word of its own, so that no two rows are the same."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        writer.writerows((f"{text} copy{copy}", label) for copy in range(copies) for text, label in reviews)


def write_lines(path: Path, reviews: list[tuple[str, str]], size: int, width: int | None = None) -> int:
    """Repeat the reviews, one to a line, up to so many bytes. Returns the number of lines."""
    count = 0
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(reviews[count % len(reviews)][0][:width].encode() + b"\n")
            count += 1
    return count


def imdb() -> list[tuple[str, str]]:
    """The 25,000 training reviews. A child's peak memory counts from its parent's, so this imports no torch."""
    named = read_yaml(Path(__file__).parents[1] / "conf/data/imdb.yaml")["data"]
    folder = Path(os.environ.get("SEQLAB_DATA") or cache_folder() / "data") / "imdb"
    reader = TextFolderReader(folder=str(folder), download=named["download"], ignore=named["ignore"])
    return [(example.texts[0], example.target) for example in reader.read(reader.locate(f"{folder}/aclImdb/train"))]


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser("python -m benchmarks.size", description=__doc__)
    parser.add_argument("--scratch", metavar="DIR", help="where the files are made, and deleted again")
    with tempfile.TemporaryDirectory(dir=parser.parse_args().scratch) as scratch:
        reviews = imdb()
        print("| Work | Size | CPU seconds | Peak memory (MB) |\n|---|---|---:|---:|")
        _measure_all(Path(scratch), reviews)


def _measure_all(folder: Path, reviews: list[tuple[str, str]]) -> None:
    cache, table, lines = folder / "cache", folder / "reviews.csv", folder / "lines.txt"
    classify = ["model=lstm", "data=table", f"data.train={table}", "data.text=text", "data.label=label"]
    classify += ["data.max_length=500", "tokenizer.strip_html=true"]
    for megabytes in (100, 1000):
        write_lines(lines, reviews, megabytes * MEGABYTE)
        corpus = ["model=lstm", "data=corpus", f"data.train={lines}"]
        measure("Prepare a corpus, `char`", f"{megabytes:,} MB", "inspect", *corpus, cache=cache)

    for rows, copies in ((reviews[::250], 1), (reviews, 1), (reviews, 10)):
        write_reviews(table, rows, copies)
        size = f"{len(rows) * copies:,} reviews"
        surveys = json.loads(measure("Prepare a CSV, `word`", size, "inspect", *classify, "--json", cache=cache))
        if sum(split["rows"] for split in surveys.values()) != len(rows) * copies:
            sys.exit(f"Rows were lost: {size} became {[split['rows'] for split in surveys.values()]}.")

    write_reviews(table, reviews[::100], 1)
    small = ["embedding.width=16", "encoder.width=16", "trainer.max_steps=1", f"run_dir={folder / 'run'}"]
    measure("", "", "train", *classify, *small, cache=cache)
    for megabytes in (1, 10):
        size = f"{write_lines(lines, reviews, megabytes * MEGABYTE, width=60):,} lines"
        measure("`predict`, LSTM of width 16", size, "predict", folder / "run", "--input", lines, cache=cache)


if __name__ == "__main__":
    main()
