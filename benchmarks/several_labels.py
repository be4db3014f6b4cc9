"""Several labels a text, beside fastText and a tf-idf SVM that each stand one label against the rest.

The peers get a threshold for each label, set for the best F1 in cross-validation on the source, or one for
all labels, whichever suits the test texts better. They need `pip install fasttext`.
"""

import re
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import far
import numpy as np
import tuning_sets
from harness import alone, main, seconds
from scipy.special import expit, logit
from sklearn.base import clone
from sklearn.metrics import f1_score, precision_recall_curve
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from fastsda import TransferClassifier, save

VECTORS = "intfloat/e5-small-v2"


def spaced(text: str) -> str:
    """As fastText's tutorial prepares these questions."""
    return " ".join(re.sub(r"([.!?,'/()])", r" \1 ", text).lower().split())


def train_fasttext(texts: list[str], given: np.ndarray) -> Any:
    """With the settings of that tutorial. With fewer threads than ten, some weights stay uninitialised."""
    import fasttext

    with TemporaryDirectory() as folder:
        tags = (" ".join(f"__label__{k}" for k in np.flatnonzero(row)) or "__label__none" for row in given)
        lines = (f"{tag} {spaced(text)}\n" for tag, text in zip(tags, texts, strict=True))
        Path(folder, "train.txt").write_text("".join(lines), encoding="utf-8")
        options = {"lr": 0.5, "epoch": 25, "wordNgrams": 2, "bucket": 200_000, "dim": 50, "loss": "ova"}
        return fasttext.train_supervised(f"{folder}/train.txt", **options, thread=12, verbose=0)


def fasttext_scores(texts: list[str], given: np.ndarray, test: list[str]) -> np.ndarray:
    scores = np.zeros((len(test), given.shape[1] + 1))
    answers = train_fasttext(texts, given).predict(list(map(spaced, test)), k=-1)
    for row, tags, chances in zip(scores, *answers, strict=True):
        row[[int(tag[9:].replace("none", "-1")) for tag in tags]] = chances
    return scores[:, :-1]


def svm_scores(texts: list[str], given: np.ndarray, test: list[str]) -> np.ndarray:
    terms, svm = (clone(step) for _, step in far.peer().steps)
    return (
        OneVsRestClassifier(svm)
        .fit(terms.fit_transform(texts), given)
        .decision_function(terms.transform(test))
    )


def best_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    precision, recall, thresholds = precision_recall_curve(truth, scores)
    return thresholds[np.argmax((precision * recall / np.maximum(precision + recall, 1e-9))[:-1])]


def f1s(truth: np.ndarray, given: np.ndarray) -> list[float]:
    """Micro, and macro over the labels that the test texts have."""
    by_label = f1_score(truth, given, average=None, zero_division=0)[truth.any(axis=0)]
    return [100 * f1_score(truth, given, average="micro"), 100 * by_label.mean()]


def matrices(task: far.Task) -> tuple[np.ndarray, np.ndarray]:
    binarizer = MultiLabelBinarizer().fit(task.y)
    return binarizer.transform(task.y), binarizer.transform(task.truth)


def peer(scores_of: Callable[..., np.ndarray], task: far.Task) -> np.ndarray:
    (given, truth), texts = matrices(task), np.array(task.X, object)
    unseen = np.zeros(given.shape)
    for train, held in KFold(5, shuffle=True, random_state=0).split(texts):
        unseen[held] = scores_of(list(texts[train]), given[train], list(texts[held]))
    scores = scores_of(task.X, given, task.test)
    thresholds = list(map(best_threshold, given.T, unseen.T)), best_threshold(given.ravel(), unseen.ravel())
    return np.array([f1s(truth, scores >= each) for each in thresholds])


def fitted(task: far.Task, *, self_trained: bool = False, **options: Any) -> TransferClassifier:
    given, model = matrices(task)[0], TransferClassifier(random_state=0, **options)
    model.fit(task.X, given, X_target=task.unlabeled)
    if self_trained:
        model.fit([*task.X, *task.unlabeled], np.vstack([given, model.predict(task.unlabeled)]))
    return model


def ours(task: far.Task, **options: Any) -> list[float]:
    return f1s(matrices(task)[1], fitted(task, **options).predict(task.test))


def report_sets() -> dict[str, list[far.Task]]:
    return {"intents": far.intents(), "reddit": [far.within("reddit", far.reddit(), 2000, 5427)]}


def accuracy() -> None:
    """Micro-F1 and macro-F1."""
    for task in (task for tasks in report_sets().values() for task in tasks):
        found = {
            "fastText": peer(fasttext_scores, task).max(axis=0),
            "SVM": peer(svm_scores, task).max(axis=0),
        }
        found |= {"fastsda": ours(task), "vectors": ours(task, vectors=VECTORS)}
        print(task.name, *(f"{name} {np.round(f1, 1)}" for name, f1 in found.items()), flush=True)


def teacher() -> None:
    """Micro-F1 and macro-F1 with a teacher."""
    for task in (task for tasks in report_sets().values() for task in tasks):
        print(task.name, np.round(ours(task, teacher=VECTORS), 1), flush=True)


def self_training() -> None:
    """On the tuning sets, without it and with: both F1s, and how often an absent label is given."""
    tasks = tuning_sets.several_labels()
    for again in (False, True):
        invented = []
        for task in tasks:
            given, truth = matrices(task)
            lacked = MultiLabelBinarizer().fit(task.y).classes_[commonest := given.sum(axis=0).argmax()]
            target = [
                text for text, tags in zip(task.unlabeled, task.hidden, strict=True) if lacked not in tags
            ]
            model = fitted(task._replace(unlabeled=target), self_trained=again)
            invented.append(model.predict(task.test)[truth[:, commonest] == 0, commonest].mean())
        print(
            np.mean([ours(task, self_trained=again) for task in tasks], axis=0).round(1),
            f"{np.mean(invented):.1%}",
        )


def label_shift() -> None:
    """On the tuning sets, both F1s without and with EM for each label's share of the target."""
    found = []
    for task in tuning_sets.several_labels():
        model = fitted(task)
        source = np.array(list(model.target_prior_.values()))
        target = logit(model.predict_proba(task.unlabeled))
        offsets = np.zeros(len(source))
        for _ in range(40):
            offsets = logit((expit(target + offsets).mean(axis=0) + 0.05 * source) / 1.05) - logit(source)
        margins = model.decision_function(task.test)
        found.append([f1s(matrices(task)[1], margins + shift > 0) for shift in (0, offsets)])
    print(*np.mean(found, axis=0).round(1))


def _cooking(is_ours: bool) -> str:
    task = far.within("cooking", far.cooking(), 12_404, 3000)
    binarizer, many, held = MultiLabelBinarizer(sparse_output=True).fit(task.y), task.test * 10, []
    if is_ours:
        model = TransferClassifier(random_state=0)
        fitting, predicting = (
            seconds(lambda: model.fit(task.X, task.y)),
            seconds(lambda: model.predict(many), 3),
        )
        first, write = (
            model.classes_[model.predict_proba(task.test).argmax(axis=1)],
            lambda path: save(model, path),
        )
    else:
        given, many = binarizer.transform(task.y).astype(bool).toarray(), list(map(spaced, many))
        fitting = seconds(lambda: held.append(train_fasttext(task.X, given)))
        predicting, write = seconds(lambda: held[0].predict(many, k=-1, threshold=0.5), 3), held[0].save_model
        first = [binarizer.classes_[int(tags[0][9:])] for tags in held[0].predict(many[:3000])[0]]
    with TemporaryDirectory() as folder:
        write(f"{folder}/model")
        size = Path(folder, "model").stat().st_size
    precision = np.mean([tag in tags for tag, tags in zip(first, task.truth, strict=True)])
    rate = len(many) / predicting
    return (
        f"precision at 1 {precision:.1%}, fit {fitting:.1f} s, {rate:,.0f} texts/s, file {size / 1e6:.0f} MB"
    )


def cooking() -> None:
    """736 tags, and the last 3,000 of 15,404 questions held out. Each runs in a new process."""
    for name in ("fastsda", "fastText"):
        print("{}: {}, peak {:.2f} GB".format(name, *alone(_cooking, name == "fastsda")), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(__doc__, accuracy, teacher, self_training, label_shift, cooking)
