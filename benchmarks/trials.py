"""What `transfer.py` measures on one task. It uses public names alone, so it runs under any release."""

import warnings
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from typing import Any

import far
import numpy as np
import tuning_sets
from far import Task
from other_data import LANGUAGES, Rows, questions, tweets
from sklearn.metrics import recall_score

from fastsda import TransferClassifier, TransferWarning
from fastsda.datasets import fetch_mtl16, fetch_public_reviews

N_CHECKED, N_DRAWS = 50, 6
KINDS = ["as it comes", "equal", "90% first", "90% last", "one class"]


def mtl16() -> list[Task]:
    """The target is every review but the test part. Only the first of them have known labels."""
    domains = fetch_mtl16(domains=["books", "dvd", "electronics", "kitchen_housewares"])
    return [
        Task(f"{a}>{b}", s.X_train, s.y_train, t.X_train + t.X_unlabeled, t.X_test, t.y_test, t.y_train)
        for (a, s), (b, t) in permutations(domains.items(), 2)
    ]


def thinned(tasks: list[Task]) -> list[Task]:
    """The target and its test texts keep every positive row, and one negative for each four."""

    def thin(texts: list[str], labels: np.ndarray) -> tuple[list[str], np.ndarray]:
        rows = Rows.of(texts[: len(labels)], labels).with_counts([labels.sum() / 4, labels.sum()])
        return list(rows.X), rows.y

    parts = [(task, thin(task.unlabeled, task.hidden), thin(task.test, task.truth)) for task in tasks]
    return [Task(*task[:3], target[0], *test, target[1]) for task, target, test in parts]


def banking77() -> list[Task]:
    source, target = questions("train").split(5000, np.random.default_rng(0))
    test = questions("test")
    return [Task("banking77", list(source.X), source.y, list(target.X), list(test.X), test.y, target.y)]


def public() -> list[Task]:
    """The targets of `genres`, with the source of `--public reviews`."""
    source = fetch_public_reviews()
    is_positive = np.asarray(source.y) == "positive"
    return [task._replace(X=list(source.X), y=is_positive.astype(int)) for task in far.genres()]


def which_language() -> list[Task]:
    """Which of eight languages a text is in. The target's English is hotel reviews, and the rest tweets."""

    def first_tweets(part: str) -> list[tuple[str, str]]:
        return [(text, language) for language in LANGUAGES for text in tweets(language, part).X[:400]]

    hotels = [(text, "english") for text in far.genres()[0].X[:1200]]
    others = [(text, language) for text, language in first_tweets("test")[::4] if language != "english"]
    return far.ring({"tweets": far.domain(first_tweets("train")), "mixed": far.domain(hotels + others)})[:1]


SETS = far.SETS | tuning_sets.SETS
SETS |= {"mtl16": mtl16, "banking77": banking77, "public": public, "which language": which_language}
SETS |= {"thinned mtl16": lambda: thinned(mtl16()), "thinned products": lambda: thinned(tasks("products"))}


@cache
def tasks(name: str) -> list[Task]:
    return SETS[name]()


def skews(task: Task) -> Iterator[Task]:
    """The task with each of `KINDS` of target. The test texts are the very ones that are adapted to."""
    texts, truth = task.unlabeled + task.test, np.r_[task.hidden, task.truth]
    rows_by_class = [np.flatnonzero(truth == label) for label in np.unique(truth)]
    n_classes = len(rows_by_class)
    mostly_first = np.r_[0.9, np.full(n_classes - 1, 0.1 / (n_classes - 1))]
    yield Task(*task[:3], texts, texts, truth, truth)
    for shares in np.full(n_classes, 1 / n_classes), mostly_first, mostly_first[::-1], np.eye(n_classes)[-1]:
        classes = list(zip(rows_by_class, shares, strict=True))
        n_rows = min(len(rows) / share for rows, share in classes if share)
        kept = np.sort(np.concatenate([rows[: round(n_rows * share)] for rows, share in classes]))
        target = [texts[row] for row in kept]
        yield Task(*task[:3], target, target, truth[kept], truth[kept])


def fit(task: Task, **options: Any) -> TransferClassifier:
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        model = TransferClassifier(random_state=0, **options)
        return model.fit(task.X, task.y, X_target=task.unlabeled or None)


def accuracies(model: Any, task: Task) -> list[float]:
    """Plain, and balanced. For the second, a model of ours makes the balanced decision."""
    plain = np.mean(model.predict(task.test) == task.truth)
    is_ours = isinstance(model, TransferClassifier)
    found = (model.set_params(decision="balanced") if is_ours else model).predict(task.test)
    if is_ours:
        model.set_params(decision="likeliest")
    balanced = recall_score(task.truth, found, labels=np.unique(task.truth), average="macro")
    return [100 * plain, 100 * balanced]


def adapted(task: Task) -> list[float]:
    return accuracies(fit(task), task)


def unadapted(task: Task) -> list[float]:
    return accuracies(fit(task._replace(unlabeled=[])), task)


def peer(task: Task) -> list[float]:
    return accuracies(far.peer().fit(task.X, task.y), task)


def adapted_to_skews(task: Task) -> list[list[float]]:
    return [adapted(each) for each in skews(task)]


def unadapted_on_skews(task: Task) -> list[list[float]]:
    model = fit(task._replace(unlabeled=[]))
    return [accuracies(model, each) for each in skews(task)]


def peer_on_skews(task: Task) -> list[list[float]]:
    model = far.peer().fit(task.X, task.y)
    return [accuracies(model, each) for each in skews(task)]


def majority_on_skews(task: Task) -> list[list[float]]:
    """Always guessing the target's commonest class, which takes its labels to know."""
    counts = [np.unique(each.truth, return_counts=True)[1] for each in skews(task)]
    return [[100 * each.max() / each.sum(), 100 / len(each)] for each in counts]


def true_prior_on_skews(task: Task) -> list[list[float]]:
    found = []
    for each in skews(task):
        shares = {label: max(np.mean(each.truth == label), 1e-3) for label in np.unique(task.y).tolist()}
        found.append(accuracies(fit(each, target_prior=shares), each))
    return found


def checked(task: Task) -> np.ndarray:
    """Both accuracies, the error of the test texts' shares, and how often their intervals hold."""
    model = fit(task)
    rng = np.random.default_rng(zlib.crc32(task.name.encode()))  # or thinned tasks would all draw alike
    results = []
    truth = np.array([np.mean(task.truth == label) for label in model.classes_])
    for _ in range(N_DRAWS):
        rows = rng.permutation(len(task.hidden))[:N_CHECKED]
        with warnings.catch_warnings(action="ignore", category=TransferWarning):
            model.calibrate([task.unlabeled[row] for row in rows], task.hidden[rows])
            estimate, low, high = np.array(list(model.shares(task.test).values())).T
        covers = np.mean((low <= truth) & (truth <= high))
        results.append([*accuracies(model, task), 50 * np.abs(estimate - truth).sum(), 100 * covers])
    return np.mean(results, axis=0)


def warned(task: Task) -> tuple[float, bool]:
    """How far balanced accuracy got from chance to perfect, and whether the fit calls the transfer weak."""
    model = fit(task)
    chance = 1 / len(model.classes_)
    skill = (accuracies(model, task)[1] / 100 - chance) / (1 - chance)
    return skill, "weak_transfer" in dict(model.diagnostics_)


def run(trial: str, name: str) -> list[Any]:
    return list(map(globals()[trial], tasks(name)))
