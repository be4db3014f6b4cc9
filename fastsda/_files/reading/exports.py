"""The exports of labelling tools: where the labels are, and which of them count."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from fastsda._files.reading.labels import labels_in
from fastsda._files.reading.names import name_key
from fastsda._files.reading.table import Cells

_REJECTED = "Ignored the labels of {} that the annotator rejected or skipped."
_DISPUTED = "Ignored the labels of {} on which the annotators disagree."


class Export(NamedTuple):
    tool: str
    #: A pattern for the columns that are never guessed to be the text or the label.
    bookkeeping: str
    #: A row's labels, by the name of the question; or else the note that says why none of them counts.
    answers: Callable[[Cells], Cells | str] = lambda row: {}
    #: Whether a row was annotated, so that its blank means no label. None if the tool does not tell.
    is_seen: Callable[[Cells], object] | None = None
    #: Between several labels in a cell.
    separator: str = ""

    def is_bookkeeping(self, name: str) -> bool:
        return bool(re.fullmatch(self.bookkeeping, name, re.DOTALL))


def find_export(sample: list[Cells], label: str | None) -> Export | None:
    """`label` is the column that the user named. An unlabelled row may lack the tool's fields."""
    names = set[str]().union(*sample)
    if any(map(is_task, sample)):
        return Export("Label Studio", r"(?!data\.).*", _label_studio, _annotations)
    if {"annotation_id", "annotator"} <= names:  # As CSV, TSV or JSON_MIN, which lack skipped tasks.
        return Export(
            "Label Studio",
            "id|annotation_id|annotator|created_at|updated_at|lead_time|agreement|history",
            is_seen=lambda row: row.get("annotation_id"),
        )
    verdicts = [row["answer"] for row in sample if row.get("answer")]
    is_judged = verdicts and all(verdict in ("accept", "reject", "ignore") for verdict in verdicts)
    if is_judged and names & {"label", "accept", "_input_hash"}:
        answers = _prodigy_verdict if name_key(str(label)) == "answer" else _prodigy
        return Export(
            "Prodigy", r"(_|meta\.|config\.).*|answer|options|score|priority", answers, lambda row: False
        )
    if {"id", "text", "label", "Comments"} <= names:
        return Export("doccano", "Comments", lambda row: {"label": row.get("label")}, separator="#")
    if any(isinstance(row.get("cats"), dict) for row in sample):
        return Export("spaCy", r"cats\..*", _spacy)
    return None


def is_task(row: Cells) -> bool:
    """Whether a row is a task of Label Studio, which once called its annotations completions."""
    return isinstance(row.get("data"), dict) and isinstance(
        row.get("annotations", row.get("completions")), list
    )


def _annotations(task: Cells) -> list[Cells]:
    return _objects(task.get("annotations", task.get("completions")))


def _label_studio(task: Cells) -> Cells | str:
    annotations = _annotations(task)
    kept = [one for one in annotations if not one.get("was_cancelled") and not one.get("skipped")]
    if annotations and not kept:
        return _REJECTED
    opinions = defaultdict(list)
    for annotation in [one for one in kept if one.get("ground_truth")] or kept:
        answers = defaultdict[str, list[str]](list)
        for result in _objects(annotation.get("result")):
            if result.get("type") in ("choices", "rating", "taxonomy"):
                answers[str(result.get("from_name"))] += map(str, labels_in(result.get("value")))
        for question, labels in answers.items():
            opinions[question].append(sorted(set(labels)))
    if any(labels != first for first, *others in opinions.values() for labels in others):
        return _DISPUTED
    return {question: first for question, (first, *_) in opinions.items()}


def _prodigy(task: Cells) -> Cells | str:
    """The choice interface lists the options that were ticked, and the binary one offers a label."""
    if task.get("answer") in ("reject", "ignore"):
        return _REJECTED
    return {"label": task.get("accept", task.get("label"))} if task.keys() & {"accept", "label"} else {}


def _prodigy_verdict(task: Cells) -> Cells | str:
    """Where one label was offered for every text, accepting and rejecting it are the two classes."""
    return _REJECTED if task.get("answer") == "ignore" else {}


def _spacy(row: Cells) -> Cells:
    """Each category has a score from 0 to 1. With only one, the classes are 0 and 1."""
    scores = row["cats"] if isinstance(row.get("cats"), dict) else {}
    is_given = {name: score >= 0.5 for name, score in scores.items() if isinstance(score, int | float)}
    if len(is_given) == 1:
        return {"cats": int(*is_given.values())}
    return {"cats": [name for name in is_given if is_given[name]] if is_given else None}


def _objects(value: Any) -> list[Cells]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
