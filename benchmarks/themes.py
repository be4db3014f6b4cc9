"""How well `themes` agrees with labelled subjects, beside NMF, and what it adds to a report.

The settings were chosen on the bank's questions, the products and the questions on cooking, with the airlines'
complaints in view.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import far
import numpy as np
from harness import main, mtl16
from other_data import questions
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score

from fastsda import TransferClassifier
from fastsda.datasets import fetch_mtl16

N_THEMES = 8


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
    terms = TfidfVectorizer(ngram_range=(1, 2), min_df=5, stop_words="english", binary=True, max_features=5000)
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


if __name__ == "__main__":
    main(__doc__, agreement)
