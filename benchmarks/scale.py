"""Training on millions of rows, beside fastText (pairs, 10 dimensions, 5 epochs, every core).

A row joins the first 200 characters of two real reviews of one class. Each side runs in a new process, and
its time includes starting Python and its imports. The files need 2 GB in TMPDIR, and `ten_million` 12 GB.
"""

import os
import re
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache
from itertools import compress
from pathlib import Path
from subprocess import run
from sys import executable
from tempfile import TemporaryDirectory
from time import perf_counter

import far
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
from baselines.text_peers import FastText
from harness import main

from fastsda import TransferClassifier
from fastsda._text import ReviewVectorizer
from fastsda.datasets import fetch_amazon25, fetch_mtl16, fetch_sentences

_N_ROWS = 1_000_000
_OPENING = 200

_PEAK = '\nprint(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])'  # in kB; Linux only
_TRAIN = """
from fastsda._cli import main
assert main(["train", *{0!r}, "--model", "model.fsda"]) == 0"""
_FIT = """
import pyarrow as pa
from fastsda import TransferClassifier, save
table = pa.ipc.open_file(pa.memory_map("rows.arrow")).read_all()
save(TransferClassifier(random_state=0).fit(table["text"], table["label"], {0}), "model.fsda")"""
_FASTTEXT = """
import fasttext
fasttext.train_supervised("rows.txt", wordNgrams=2, dim=10, epoch=5, verbose=0, thread={0}, loss={1!r})"""


def million() -> None:
    """two classes: `train` on CSV, and `fit` on a mapped column, without and with a million target rows."""
    with _files(_rows(_reviews()[1], seed=0)):
        theirs = _fasttext("softmax")
        _ours("train", _TRAIN.format(["rows.csv"]), theirs)
        _ours("fit", _FIT.format(""), theirs)
        _ours("fit with a target", _FIT.format('X_target=table["text"]'), theirs)


def classes() -> None:
    """`train` on a million rows of 5 and of 77 classes, which are clusters of the reviews."""
    for n_classes in (5, 77):
        with _files(_rows(_clusters(n_classes), seed=0)):
            _ours(f"{n_classes} classes", _TRAIN.format(["rows.csv", "--stars", "no"]), _fasttext("softmax"))


def several_labels() -> None:
    """`train` on a million rows that each have a sentiment and one of 18 clusters."""
    sentiments = np.array(["negative", "positive"])[_reviews()[1]]
    labels = np.array([f"{a};topic{b}" for a, b in zip(sentiments, _clusters(18), strict=True)])
    with _files(_rows(labels, seed=0)):
        _ours("20 labels", _TRAIN.format(["rows.csv", "--label-separator", ";"]), _fasttext("ova"))


def ten_million() -> None:
    """`train` on a folder of Parquet shards: one of a million rows, and then ten."""
    with TemporaryDirectory() as folder, chdir(folder):
        Path("shards").mkdir()
        times = []
        for shard in range(10):
            rows = _rows(_reviews()[1], seed=shard)
            pyarrow.parquet.write_table(rows, f"shards/part-{shard}.parquet", row_group_size=50_000)
            if shard in (0, 9):
                seconds, peak = _process(_TRAIN.format(["shards"]))
                print(f"{(shard + 1) * _N_ROWS:,} rows: {seconds:.1f} s, {peak:.2f} GB", flush=True)
                times.append(seconds)
    print(f"Ten times the rows take {times[1] / times[0]:.1f} times as long")


def accuracy() -> None:
    """every real labelled review, with a tenth held out. fastText has pairs, 25 epochs and a rate of 0.5."""
    texts, labels = _reviews()
    split = [" ".join(re.findall(r"\w+|\S", text.lower())) for text in texts]  # as fastText needs them
    is_test = np.random.default_rng(0).random(len(texts)) < 0.1
    sides = {"fastsda": (TransferClassifier(random_state=0), texts), "fastText": (FastText(), split)}
    for name, (model, X) in sides.items():
        model.fit(list(compress(X, ~is_test)), labels[~is_test])
        right = np.mean(model.predict(list(compress(X, is_test))) == labels[is_test])
        print(f"{name}: {right:.2%} of {is_test.sum():,}, from {np.sum(~is_test):,} rows", flush=True)


@cache
def _reviews() -> tuple[list[str], np.ndarray]:
    """The different texts, and whether each is positive."""
    rows = {}
    for fetch in (fetch_amazon25, fetch_mtl16, fetch_sentences):
        for domain in fetch().values():
            rows.update(zip(domain.X_train + domain.X_test, [*domain.y_train, *domain.y_test], strict=True))
    rows |= {row["review"]: row["polarity"] == "positive" for row in far.table(far.read("hotels.csv"))}
    for name, text, stars in (("restaurants", "Review", "Rating"), ("apps", "review_text", "rating")):
        for row in far.table(far.read(f"{name}.csv")):
            if row[stars] in ("1", "2", "4", "5") and row[text].strip():
                rows[row[text]] = row[stars] in ("4", "5")
    return list(rows), np.array(list(rows.values()), int)


def _clusters(n_clusters: int) -> np.ndarray:
    """Each review's nearest of a few random ones, by the terms of their openings."""
    X = ReviewVectorizer().fit_transform([text[:_OPENING] for text in _reviews()[0]])
    X = X.multiply(np.log(X.shape[0] / X.sum(axis=0))).tocsr()
    centres = X[np.random.default_rng(0).choice(X.shape[0], n_clusters, replace=False)]
    return (X @ centres.T).toarray().argmax(axis=1)


def _rows(labels: np.ndarray, seed: int) -> pa.Table:
    """Each joins two openings that have the same label. Only a long review has a whole opening."""
    texts = [" ".join(text.split()) for text in _reviews()[0]]
    is_long = np.array(list(map(len, texts))) >= _OPENING
    openings = pa.array([text[:_OPENING] for text in texts]).filter(is_long)
    labels = labels[is_long]
    rng = np.random.default_rng(seed)
    first, second = rng.integers(len(labels), size=(2, _N_ROWS))
    _, codes = np.unique(labels, return_inverse=True)
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes[first] == code)
        second[rows] = rng.choice(np.flatnonzero(codes == code), len(rows))
    joined = pc.binary_join_element_wise(openings.take(first), openings.take(second), " ")
    return pa.table({"text": joined, "label": labels[first]})


@contextmanager
def _files(rows: pa.Table) -> Iterator[None]:
    with TemporaryDirectory() as folder, chdir(folder):
        pyarrow.csv.write_csv(rows, "rows.csv")
        pyarrow.feather.write_feather(rows, "rows.arrow", compression="uncompressed")
        labels = pc.replace_substring(rows["label"].cast(pa.string()), ";", " __label__")
        with open("rows.txt", "w", encoding="utf-8") as file:
            for label, text in zip(labels.to_pylist(), rows["text"].to_pylist(), strict=True):
                file.write(f"__label__{label} {text}\n")
        yield


def _process(code: str) -> tuple[float, float]:
    """Its seconds, and its peak memory in GB."""
    began = perf_counter()
    done = run([executable, "-c", code + _PEAK], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return perf_counter() - began, int(done.stdout.split()[-1]) * 1024 / 1e9


def _fasttext(loss: str) -> float:
    seconds, peak = _process(_FASTTEXT.format(os.cpu_count(), loss))
    print(f"fastText: {seconds:.1f} s, {peak:.2f} GB", flush=True)
    return seconds


def _ours(name: str, code: str, theirs: float) -> None:
    seconds, peak = _process(code)
    print(f"{name}: {seconds:.1f} s, {peak:.2f} GB; {seconds / theirs:.2f} of fastText's time", flush=True)


if __name__ == "__main__":
    main(__doc__, million, classes, several_labels, ten_million, accuracy)
