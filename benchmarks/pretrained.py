"""What word vectors and a teacher buy, and cost. It needs the `bench` extra, and downloads its models."""

import csv
import pickle
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from time import perf_counter
from typing import Any

import far
import numpy as np
import trials
from baselines.static_peer import StaticPeer
from far import Task
from harness import main, seconds
from other_data import DATA, LANGUAGES, tweets
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from trials import accuracies, fit

from fastsda._pretrained import embedders
from fastsda._pretrained.sentence_model import SentenceModel
from fastsda.datasets import fetch_public_reviews

E5, MULTILINGUAL = "intfloat/e5-small-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = [name for name in far.SETS if name != "chinese"]


@cache
class Remembering(SentenceModel):
    """The tasks share their texts, so an embedding is reused, except while a clock runs."""

    def __init__(self, name: str, device: str) -> None:
        super().__init__(name, device)
        self.is_timed, self.known = False, dict[str, np.ndarray]()

    def encode(
        self, texts: list[str], n_threads: int | None, advance: Callable[[float], object]
    ) -> np.ndarray:
        new = [text for text in dict.fromkeys(texts) if self.is_timed or text not in self.known]
        self.known.update(zip(new, super().encode(new, n_threads, advance), strict=True))
        return np.array([self.known[text] for text in texts])


def embed(texts: list[str]) -> np.ndarray:
    return Remembering(E5, "cpu").encode(list(texts), None, float)


def transformer(task: Task) -> Any:
    """A logistic regression on e5's embeddings of the whole source."""
    reader = LogisticRegressionCV(Cs=np.logspace(-4, -1, 4), cv=3, class_weight="balanced", max_iter=500)
    return make_pipeline(FunctionTransformer(embed), StandardScaler(), reader).fit(task.X, task.y)


class Cosine:
    """The class whose examples' mean embedding is nearest."""

    def __init__(self, task: Task) -> None:
        self.classes = np.unique(task.y)
        means = np.array([embed(task.X)[task.y == label].mean(axis=0) for label in self.classes])
        self.means = means / np.linalg.norm(means, axis=1, keepdims=True)

    def predict(self, texts: list[str]) -> np.ndarray:
        return self.classes[(embed(texts) @ self.means.T).argmax(axis=1)]


def table(fits: dict[str, Callable[[Task], Any]], sets: dict[str, list[Task]]) -> None:
    print("| |", " | ".join(fits), "|")
    rows = {}
    for name, tasks in sets.items():
        rows[name] = [np.mean([accuracies(each(task), task)[1] for task in tasks]) for each in fits.values()]
        print(f"| {name} |", " | ".join(f"{cell:.1f}" for cell in rows[name]), "|", flush=True)
    print("| mean |", " | ".join(f"{cell:.1f}" for cell in np.mean(list(rows.values()), axis=0)), "|")


def vectors() -> None:
    """Balanced accuracy on far's English sets."""
    fits = {"plain": fit, "vectors": partial(fit, vectors=E5), "e5 itself": transformer}
    fits["model2vec"] = lambda task: StaticPeer().fit(task.X, task.y)
    table(fits, {name: trials.tasks(name) for name in ENGLISH})


def speed() -> None:
    """mtl16, books to kitchen: a fit with a warm cache, and reviews a second."""
    task = trials.tasks("mtl16")[2]
    for name, options in ("plain", {}), ("vectors", {"vectors": E5}):
        model, texts = fit(task, **options), task.unlabeled * 10
        rate = len(texts) / seconds(partial(model.predict, texts), 15)
        print(f"{name}: {seconds(partial(fit, task, **options), 5):.2f} s, {rate:,.0f}", flush=True)


def few_rows() -> None:
    """Balanced accuracy from the classes' names alone, and from a few labelled rows of each."""
    with open(DATA / "banking77" / "train.csv", encoding="utf-8", newline="") as file:
        intents = sorted({intent for _, intent in list(csv.reader(file))[1:]})

    def named(task: Task) -> Task:
        labels = np.unique(task.y)
        names = [intents[k].replace("_", " ") for k in labels] if task.name == "banking77" else list(labels)
        return task._replace(X=names, y=labels)

    def cut(n: int, task: Task) -> Task:
        rows = np.concatenate([np.flatnonzero(task.y == label)[:n] for label in np.unique(task.y)])
        return task._replace(X=[task.X[row] for row in rows], y=task.y[rows])

    sources = {"names": named} | {f"{n} a class": partial(cut, n) for n in (1, 8, 64)}
    table(
        {"plain": fit, "vectors": partial(fit, vectors=E5), "cosine": Cosine},
        {
            f"{name}, {words}": list(map(source, trials.tasks(name)))
            for name in ("emotion", "banking77")
            for words, source in sources.items()
        },
    )


def languages() -> None:
    """umsab: from English tweets to those of another language, in three equally common classes."""
    source, sets = tweets("english", "train"), {}
    for name in (language for language in LANGUAGES if language != "english"):
        target, test = tweets(name, "train"), tweets(name, "test")
        sets[name] = [Task(name, list(source.X), source.y, list(target.X), list(test.X), test.y, target.y)]
    table({"plain": fit, "vectors": partial(fit, vectors=MULTILINGUAL)}, sets)


def public() -> None:
    """far's genres, with the public reviews in place of each task's own source."""
    reviews, results = fetch_public_reviews(), []
    for task in trials.tasks("genres"):
        task, began = task._replace(X=reviews.X, y=(reviews.y == "positive").astype(int)), perf_counter()
        model, time = fit(task), perf_counter() - began
        results.append([*accuracies(model, task), time])
    print("{:.1f} plain, {:.1f} balanced, in {:.1f} s".format(*np.mean(results, axis=0)))


def teacher() -> None:
    """mtl16: mean accuracy of the 12 pairs, by the share that is deferred."""
    right = defaultdict(list)
    for task in trials.tasks("mtl16"):
        right["plain"].append(accuracies(fit(task), task)[0])
        right["vectors"].append(accuracies(fit(task, vectors=E5), task)[0])
        student = fit(task, teacher=E5)
        for share in (0, 0.1, 0.3, 1):
            right[f"defer={share}"].append(accuracies(student.set_params(defer=share), task)[0])
    print("; ".join(f"{name}: {np.mean(scores):.1f}" for name, scores in right.items()))


def skews() -> None:
    """Plain accuracy on far's genres, by kind of target: the mean of its five transfers."""

    def few(task: Task) -> Task:
        rows = np.concatenate([np.flatnonzero(task.y == label)[:4] for label in np.unique(task.y)])
        return task._replace(X=[task.X[row] for row in rows], y=task.y[rows])

    fits = {
        "vectors": partial(fit, vectors=E5),
        "teacher": partial(fit, teacher=E5),
        "vectors, 4 rows a class": lambda task: fit(few(task), vectors=E5),
    }
    print("| |", " | ".join(trials.KINDS), "|")
    for name, fitted in fits.items():
        found = [
            [accuracies(fitted(each), each)[0] for each in trials.skews(task)]
            for task in trials.tasks("genres")
        ]
        print(f"| {name} |", " | ".join(f"{cell:.1f}" for cell in np.mean(found, axis=0)), "|", flush=True)


def teacher_speed() -> None:
    """mtl16, books to kitchen: a taught fit with a warm cache of words, and reviews a second."""
    task, model = trials.tasks("mtl16")[2], Remembering(E5, "cpu")
    fit(task, vectors=E5)
    model.is_timed, began = True, perf_counter()
    student = fit(task, teacher=E5)
    print(f"The fit took {perf_counter() - began:.0f} s.")
    for share in (0.1, 0.3, 1):
        copy = pickle.loads(pickle.dumps(student)).set_params(defer=share)  # it remembers no answer
        print(f"defer={share}: {len(task.test) / seconds(partial(copy.predict, task.test)):,.0f}", flush=True)
    model.is_timed = False


if __name__ == "__main__":
    embedders.SentenceModel = lambda name, device, revision=None: Remembering(name, device)
    main(__doc__, vectors, speed, few_rows, languages, public, teacher, skews, teacher_speed)
