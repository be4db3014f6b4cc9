"""What `transfer.py` measures on one task. It uses public names alone, so it runs under any release."""

import warnings
from functools import cache
from itertools import permutations
from typing import Any

import far
import numpy as np
import tuning_sets
from far import Task
from other_data import Rows, questions
from sklearn.metrics import recall_score

from fastsda import TransferClassifier, TransferWarning
from fastsda.datasets import fetch_mtl16

N_CHECKED, N_DRAWS = 50, 6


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


SETS = far.SETS | tuning_sets.SETS | {"mtl16": mtl16, "banking77": banking77}
SETS |= {"thinned mtl16": lambda: thinned(mtl16()), "thinned products": lambda: thinned(tasks("products"))}


@cache
def tasks(name: str) -> list[Task]:
    return SETS[name]()


def fit(task: Task, **options: Any) -> TransferClassifier:
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        model = TransferClassifier(random_state=0, **options)
        return model.fit(task.X, task.y, X_target=task.unlabeled or None)


def accuracies(model: Any, task: Task) -> list[float]:
    """Balanced and plain, in percent."""
    found = model.predict(task.test)
    balanced = recall_score(task.truth, found, labels=np.unique(task.truth), average="macro")
    return [100 * balanced, 100 * np.mean(found == task.truth)]


def unchecked(task: Task) -> list[float]:
    return accuracies(fit(task), task)


def peer(task: Task) -> list[float]:
    return accuracies(far.peer().fit(task.X, task.y), task)


def checked(task: Task) -> np.ndarray:
    """Both accuracies, the error of the test texts' shares, and how often their intervals hold."""
    model, rng, results = fit(task), np.random.default_rng(0), []
    truth = np.array([np.mean(task.truth == label) for label in model.classes_])
    for _ in range(N_DRAWS):
        rows = rng.permutation(len(task.hidden))[:N_CHECKED]
        with warnings.catch_warnings(action="ignore", category=TransferWarning):
            model.calibrate([task.unlabeled[row] for row in rows], task.hidden[rows])
            estimate, low, high = np.array(list(model.shares(task.test).values())).T
        covers = np.mean((low <= truth) & (truth <= high))
        results.append([*accuracies(model, task), 50 * np.abs(estimate - truth).sum(), 100 * covers])
    return np.mean(results, axis=0)


def one_class(task: Task) -> list[float]:
    """For each class as the whole target, the balanced accuracy that adapting gains over using no target."""
    plain, gains = accuracies(fit(task._replace(unlabeled=[]), representation=None), task)[0], []
    for label in np.unique(task.hidden):
        target = [task.unlabeled[row] for row in np.flatnonzero(task.hidden == label)]
        gains.append(accuracies(fit(task._replace(unlabeled=target)), task)[0] - plain)
    return gains


def warned(task: Task) -> tuple[float, bool]:
    """How far the fit got from chance to perfect, and whether it says that the transfer is weak."""
    model = fit(task)
    chance = 1 / len(model.classes_)
    return (accuracies(model, task)[0] / 100 - chance) / (1 - chance), "weak_transfer" in dict(
        model.diagnostics_
    )


def run(trial: str, name: str) -> list[Any]:
    return list(map(globals()[trial], tasks(name)))
