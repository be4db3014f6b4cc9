"""The transfer tasks on which the classifier's constants are chosen. None is a task that the docs report."""

from collections import Counter

import far
import numpy as np
from other_data import questions, sentences, tweets

from fastsda.datasets import fetch_mtl16

PRODUCTS = ["apparel", "music", "baby", "video", "camera_photo", "imdb", "software", "toys_games"]


def _reviews(name, label=None, rows=slice(None)):
    found = fetch_mtl16(domains=[name])[name]
    labels = found.y_train if label is None else [label] * len(found.y_train)
    return list(zip(found.X_train, labels, strict=True))[rows]


def products():
    return far.ring({name: far.domain(_reviews(name)) for name in PRODUCTS})


def snippets():
    """Single sentences of opinion."""
    sites = {rows.X[0]: rows for rows, _ in sentences()}.values()
    domains = {f"site{k}": far.domain(zip(*rows, strict=True)) for k, rows in enumerate(sites)}
    return far.ring(
        domains
        | {name: far.rated(f"{name}Snippets") for name in ("amazonReview", "movieReview", "nytEditorial")}
    )


def shops():
    return far.shops(phones="手机", shampoo="洗发水", computers="计算机", milk="蒙牛", heaters="热水器")


def topics():
    """Is the review of a work or of a thing? Each domain has its own of each, in other shares."""
    kinds = [("music", "baby", 500), ("video", "apparel", 250), ("imdb", "camera_photo", 700)]
    return far.ring({
        work: far.domain(_reviews(work, "work", slice(n)) + _reviews(thing, "thing", slice(1000 - n)))
        for work, thing, n in kinds
    })  # fmt: skip


def complaints():
    """What went wrong, from one airline to the next."""
    kept = {"Customer Service Issue", "Late Flight", "Cancelled Flight", "Lost Luggage"}
    rows = [r for r in far.table(far.read("airlines.csv")) if r["negativereason"] in kept]
    return far.ring({
        name: far.domain((r["text"], r["negativereason"]) for r in rows if r["airline"] == name)
        for name in ("United", "Delta", "US Airways", "Southwest")
    })  # fmt: skip


def fakes():
    """Was the hotel review made up? From praise to blame, and back."""
    rows = far.table(far.read("hotels.csv"))
    return far.ring({
        mood: far.domain((r["review"], r["deceptive"]) for r in rows if r["polarity"] == mood)
        for mood in ("positive", "negative")
    })  # fmt: skip


def feelings():
    kept = {"fear", "disgust", "joy"}
    return far.ring({"accounts": far.accounts(kept), "reddit": far.comments(kept)})


def languages():
    """Tweets in three classes, with no change of domain."""
    tasks = []
    for name in ("arabic", "french", "german", "spanish"):
        source, target = tweets(name, "train").split(1000, np.random.default_rng(0))
        test = tweets(name, "test")
        tasks.append(far.Task(name, list(source.X), source.y, list(target.X), list(test.X), test.y, target.y))
    return tasks


def several_labels():
    """Tags of the cooking questions that are trained on, reasons to complain, and two questions in one."""
    tagged = list(far.cooking())[:8000]
    common = {tag for tag, _ in Counter(tag for _, tags in tagged for tag in tags).most_common(40)}
    flights, vague = far.table(far.read("airlines.csv")), {"", "Can't Tell"}
    reasons = far.ring({
        name: far.domain(
            (r["text"], frozenset({r["negativereason"]} - vague)) for r in flights if r["airline"] == name
        )
        for name in ("United", "Delta", "Southwest")
    })  # fmt: skip
    asked, rng = questions("train"), np.random.default_rng(0)
    pairs = rng.permutation(np.flatnonzero(np.isin(asked.y, np.unique(asked.y)[:30]))[:3600]).reshape(-1, 2)
    joined = [(" ".join(asked.X[rows]), frozenset(asked.y[rows].tolist())) for rows in pairs]
    kinds = ["anger", "disgust", "fear", "joy", "sadness"]
    felt = [
        (text, frozenset({label} & set(kinds)))
        for text, label in zip(*far.accounts({*kinds, "shame"}), strict=True)
    ]
    return [
        far.within("tags", [(text, tags & common) for text, tags in tagged], 3000, 3000),
        far.within("questions", joined, 500, 700),
        far.within("accounts", felt, 1000, 600),
        *reasons,
    ]


SETS = {
    build.__name__: build
    for build in (products, snippets, shops, topics, complaints, fakes, feelings, languages)
}
