"""How well `themes` agrees with labelled subjects, beside NMF, and what it adds to a report.

The settings were chosen with all four sets in view.
"""

import re
import subprocess
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import chdir
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import far
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from groups import fitted, restaurants
from harness import main, mtl16, seconds
from other_data import questions
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score

from fastsda import TransferClassifier, save
from fastsda.datasets import fetch_mtl16

N_THEMES = 8
REPORT = "predict model.fsda texts.parquet -o out.parquet --by restaurant --report page.html"
WITHOUT_THEMES = "import fastsda._cli.prediction as p; p.ThemeCollector = lambda *_: None"


def subjects() -> Iterator[tuple[str, Sequence[str], Sequence[Any]]]:
    rows = [r for r in far.table(far.read("airlines.csv")) if r["negativereason"] not in ("", "Can't Tell")]
    yield "airlines' complaints", [r["text"] for r in rows], [r["negativereason"] for r in rows]
    bank = questions("train")
    yield "a bank's questions", *bank.take(np.flatnonzero(bank.y % 7 == 0))
    domains = list(fetch_mtl16().values())[:10]
    yield "products", [text for each in domains for text in each.X_train[:300]], np.repeat(range(10), 300)
    tags = {"baking", "bread", "chicken", "coffee", "eggs", "sauce", "cheese", "equipment"}
    asked = [(text, min(own & tags)) for text, own in far.cooking() if len(own & tags) == 1]
    yield "cooking", *zip(*asked, strict=True)


def by_nmf(texts: Sequence[str]) -> np.ndarray:
    """With a list of English stop words, and without the links and names that `themes` ignores too."""
    terms = TfidfVectorizer(
        ngram_range=(1, 2), min_df=5, stop_words="english", binary=True, max_features=5000
    )
    rows = terms.fit_transform(re.sub(r"@\w+|http\S+", "", text) for text in texts)
    with warnings.catch_warnings(action="ignore"):
        return NMF(N_THEMES, init="nndsvda", random_state=0).fit_transform(rows).argmax(axis=1)


def agreement() -> None:
    """Adjusted mutual information with the labelled subjects, and the largest theme's share."""
    books = mtl16()["books"]
    model = TransferClassifier(random_state=0).fit(books.X_train, books.y_train)
    for name, texts, truth in subjects():
        themes, ours = model.themes(texts, n_themes=N_THEMES), np.full(len(texts), N_THEMES)
        for number, theme in enumerate(themes):
            ours[theme.rows] = number
        for method, found in ("themes", ours), ("NMF", by_nmf(texts)):
            score, largest = adjusted_mutual_info_score(truth, found), np.bincount(found).max() / len(found)
            print(f"{name}, {method}: {score:.3f}, largest {largest:.0%}", flush=True)
        for theme in themes:
            print(f"  {len(theme.rows) / len(texts):4.0%}", ", ".join(theme.phrases))


def cost() -> None:
    """A report on a million restaurant reviews, by restaurant, with its themes and without them."""
    rows = [(r["Review"], r["Restaurant"]) for r in far.table(far.read("restaurants.csv")) if r["Review"]]
    target, rng = restaurants(), np.random.default_rng(0)
    checked = rng.permutation(len(target.texts))[:200]
    model = fitted(target).calibrate(target.texts[checked], target.labels[checked])
    texts, groups = zip(*(rows[k] for k in rng.integers(len(rows), size=1_000_000)), strict=True)
    with TemporaryDirectory() as folder, chdir(folder):
        save(model, "model.fsda")
        different = [f"{text} {number}" for number, text in enumerate(texts)]
        pq.write_table(pa.table({"text": different, "restaurant": groups}), "texts.parquet")
        for name, start in ("with themes", ""), ("without", WITHOUT_THEMES):
            command = [sys.executable, "-P", "-c", f"{start}\nfrom fastsda._cli import main; main()"]
            run = partial(subprocess.run, command + REPORT.split(), check=True, capture_output=True)
            print(f"{name}: {seconds(run, 2):.1f} s")


if __name__ == "__main__":
    main(__doc__, agreement, cost)
