"""What a teacher buys, and what it costs. It needs the `bench` extra, and downloads its models."""

import pickle
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from harness import main, mtl16, seconds, unseen_pairs
from matplotlib.figure import Figure
from other_data import LANGUAGES, Rows, has, questions, tweets
from peers import FITS, timed_call
from sklearn.metrics import balanced_accuracy_score

from fastsda import TransferClassifier, TransferWarning
from fastsda._pretrained import embedders
from fastsda._pretrained.sentence_model import Pretrained
from fastsda.datasets import fetch_mtl16

E5, MULTILINGUAL = "intfloat/e5-small-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MINI = "sentence-transformers/all-MiniLM-L6-v2"
SHARES = (0.1, 0.2, 0.3, 0.5, 1.0)
FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "accuracy-and-speed.png"


@cache
class Remembering(Pretrained):
    """The pairs share their texts, so an embedding is reused, except while a clock runs."""

    def __init__(self, name: str, device: str) -> None:
        super().__init__(name, device)
        self.is_timed, self._known = False, dict[str, np.ndarray]()

    def encode(
        self, texts: list[str], n_threads: int | None, advance: Callable[[float], object]
    ) -> np.ndarray:
        new = [text for text in texts if self.is_timed or text not in self._known]
        self._known.update(zip(new, super().encode(new, n_threads, advance), strict=True))
        return np.array([self._known[text] for text in texts])


def taught(
    teacher: str | None, X: Any, y: Any, target: Any, others: Any = None, **options: Any
) -> TransferClassifier:
    model = TransferClassifier(teacher=teacher, random_state=0, **options)
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        return model.fit(X, y, X_target=target, X_unlabeled=others)


def teacher_alone(model: TransferClassifier, texts: list[str]) -> np.ndarray:
    """The logistic regression that the fit put on the teacher's embeddings."""
    logits = model._deferral.reader.logits(Remembering(model.teacher, "cpu").encode(texts, None, float))
    return model.classes_[(logits[:, 0] > 0).astype(int) if logits.shape[1] == 1 else logits.argmax(axis=1)]


def accuracy_and_speed() -> None:
    """mtl16: mean accuracy of the 12 pairs on unseen test texts, and speed on those of one pair a target."""
    teacher, right, times = Remembering(E5, "cpu"), defaultdict(list), defaultdict(list)
    for number, (X, y, target, X_test, y_test) in enumerate(unseen_pairs()):
        teacher.is_timed = number in (0, 4, 8, 9)  # each target once
        began, student = perf_counter(), taught(E5, X, y, target)
        if teacher.is_timed:
            print(f"A fit took {perf_counter() - began:.0f} s.", flush=True)
        models = {name: fit(X, y, target) for name, fit in FITS.items()} | {"taught": student}
        for name, model in models.items():
            right[name].append(np.mean(model.predict(X_test) == y_test))
            times[name] += [seconds(partial(timed_call(model), X_test), 5)] * teacher.is_timed
        # A copy has no memory of the teacher's answers.
        slow = {
            f"defer={s:g}": pickle.loads(pickle.dumps(student)).set_params(defer=s).predict for s in SHARES
        }
        for name, predict in (slow | {"teacher alone": partial(teacher_alone, student)}).items():
            began = perf_counter()
            right[name].append(np.mean(predict(X_test) == y_test))
            times[name] += [perf_counter() - began] * teacher.is_timed
    teacher.is_timed = False
    points = {name: (len(X_test) / np.mean(times[name]), 100 * np.mean(right[name])) for name in right}
    for name, (rate, accuracy) in points.items():
        print(f"{name}: {accuracy:.1f}%, {rate:,.0f} reviews a second")
    draw(points)


def draw(points: dict[str, tuple[float, float]]) -> None:
    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    curve = [points[name] for name in ("taught", *(f"defer={share:g}" for share in SHARES))]
    axes.plot(*zip(*curve, strict=True), color="C0", linewidth=1)
    words = {"taught": "fastsda, taught", "teacher alone": "e5-small-v2\nalone"}
    words |= {f"defer={share:g}": f"{share:g}" for share in SHARES[1:]}
    offsets = {"teacher alone": (-6, -26), "defer=0.1": (22, 7)}
    for name, point in points.items():
        is_ours = name in ("fastsda", "taught") or name.startswith("defer")
        colour = "C0" if is_ours else "dimgray"
        axes.plot(*point, "o" if is_ours else "s", color=colour)
        style = {"textcoords": "offset points", "ha": "center", "color": colour, "fontsize": 9}
        axes.annotate(words.get(name, name), point, offsets.get(name, (3, 8)), **style)
    axes.set(xscale="log", xlabel="Reviews a second, on two cores", ylabel="Accuracy on another domain (%)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(FIGURE, dpi=130)


def settings() -> None:
    """mtl16: the student's mean accuracy, by the number of texts taught, and with other domains' texts."""
    for n_taught in (100, 500, 2000):
        scores = [taught(E5, *pair[:3], n_taught=n_taught).score(*pair[3:]) for pair in unseen_pairs()]
        print(f"n_taught={n_taught}: {100 * np.mean(scores):.1f}%", flush=True)
    domains = fetch_mtl16(domains=["baby", "camera_photo", "music", "software", "toys_games", "video"])
    others = [text for domain in domains.values() for text in domain.X_train]
    scores = [taught(E5, *pair[:3], others).score(*pair[3:]) for pair in unseen_pairs()]
    print(f"With {len(others):,} texts as X_unlabeled: {100 * np.mean(scores):.1f}%", flush=True)


def skewed() -> None:
    """mtl16: plain and balanced accuracy, where the target and its unseen test texts are 85% positive."""
    results = defaultdict(list)
    for source in mtl16().values():
        for target in (domain for domain in mtl16().values() if domain is not source):
            unlabelled = Rows.of(target.X_train, target.y_train).with_counts([135, 765])
            test = Rows.of(target.X_test, target.y_test).with_counts([33, 187])
            models = [taught(name, source.X_train, source.y_train, unlabelled.X) for name in (None, E5)]
            answers = [model.predict(test.X) for model in models]
            answers.append(models[1].set_params(defer=0.3).predict(test.X))
            for name, found in zip(("untaught", "taught", "defer=0.3"), answers, strict=True):
                results[name].append([np.mean(found == test.y), balanced_accuracy_score(test.y, found)])
    for name, scores in results.items():
        print("{}: {:.1f}% plain, {:.1f}% balanced".format(name, *100 * np.mean(scores, axis=0)))


def compare(name: str, teacher: str, source: Rows, target: Rows, test: Rows) -> None:
    untaught, model = (taught(each, *source, target.X) for each in (None, teacher))
    scores = [untaught.score(*test), *(model.set_params(defer=share).score(*test) for share in (0, 0.3, 1))]
    codes = ", ".join(code for code, _ in model.diagnostics_)
    print(f"| {name} |", " | ".join(f"{100 * score:.1f}" for score in scores), f"| {codes} |", flush=True)


def other_teachers() -> None:
    """Accuracy untaught, taught, with defer=0.3 and with defer=1, and the diagnostics."""
    books, _, _, kitchen = mtl16().values()
    source, target = (Rows.of(domain.X_train, domain.y_train) for domain in (books, kitchen))
    compare("books to kitchen, a weak teacher", MINI, source, target, Rows.of(kitchen.X_test, kitchen.y_test))
    if has("umsab", "banking77"):
        compare(
            "banking77", MINI, *questions("train").split(5000, np.random.default_rng(0)), questions("test")
        )
        for name in (language for language in LANGUAGES if language != "english"):
            compare(
                name, MULTILINGUAL, tweets("english", "train"), tweets(name, "train"), tweets(name, "test")
            )


if __name__ == "__main__":
    embedders.Pretrained = Remembering
    main(__doc__, accuracy_and_speed, settings, skewed, other_teachers)
