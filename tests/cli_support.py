"""Fixtures and helpers for the tests of the command line."""

import csv
import io
import json
import shutil
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest

from fastsda._cli import main
from fastsda.datasets import make_reviews

COMMAND = [sys.executable, "-P", "-m", "fastsda"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


def fastsda(line, *, stdin=b"", status=0, terminal=False):
    """Run a command in this process, where a traceback would be an exception, and check its status."""
    kind = Terminal if terminal else io.TextIOWrapper
    given, out, err = (kind(io.BytesIO(content), "utf-8", newline="\n") for content in (stdin, b"", b""))
    with patch("sys.stdin", given), redirect_stdout(out), redirect_stderr(err):
        try:
            actual = main(line.split() if isinstance(line, str) else line)
        except SystemExit as stop:
            actual = stop.code
    outcome = Outcome(actual, *(stream.detach().getvalue().decode() for stream in (out, err)))
    assert outcome.status == status, outcome.err
    return outcome


@cache
def reviews(domain):
    """60 pairs of a text and a label."""
    made = make_reviews(60, domains=[domain], n_test=0, n_unlabeled=0, random_state=0)[domain]
    return [(text, ["negative", "positive"][y]) for text, y in zip(made.X_train, made.y_train, strict=True)]


def plain_reviews(n_rows, labels=("negative", "positive")):
    """So few words that a fit is instant, and right on every row."""
    words = ["awful", "great", "fair"]
    return [
        (f"the thing is {words[row % len(labels)]} on day {row % 7}", labels[row % len(labels)])
        for row in range(n_rows)
    ]


def write_csv(name, header, rows, encoding="utf-8"):
    with open(name, "w", newline="", encoding=encoding) as file:
        csv.writer(file).writerows([header, *rows])


def read_csv(name):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.fixture(scope="session")
def original_folder(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("reviews")):
        write_csv("source.csv", ["text", "label"], plain_reviews(40))
        write_csv("target.csv", ["id", "text"], enumerate(text for text, _ in plain_reviews(30)))
        fastsda("adapt source.csv target.csv --model model.fsda")
    return folder


@pytest.fixture
def folder(original_folder, tmp_path, monkeypatch):
    """Work beside source.csv, target.csv and model.fsda, with an empty folder "temp" for temporary files."""
    shutil.copytree(original_folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "temp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    return tmp_path
