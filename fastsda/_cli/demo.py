"""Learn from book reviews, adapt to reviews of kitchenware, and compare with the unadapted model."""

import argparse
import re
import textwrap
from time import perf_counter
from typing import TYPE_CHECKING

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, show, table

if TYPE_CHECKING:
    from fastsda._classifier import TransferClassifier
    from fastsda._report import Example
    from fastsda.datasets import Domain

EXAMPLES = """\
examples:
  fastsda demo
  fastsda demo --generated --json
"""

_SOURCES = {
    "mtl16": "Amazon reviews, from the mtl16 set of Liu, Qiu and Huang (2017)",
    "generated": "GENERATED reviews, not real ones",
}
_SENTIMENTS = ("negative", "positive")
_SHOWN_OF_A_CLASS = 2
_MAX_SHOWN_CHARACTERS = 200

#: Amazon's kitchen department sells pet supplies and bedding too, which would make puzzling examples.
_KITCHENWARE = re.compile(
    r"\b(pans?|pots?|skillet|knife|knives|kettle|toaster|blender|mixer)\b", re.IGNORECASE
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--generated", action="store_true", help="use generated reviews, and download nothing"
    )
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._backends import get_backend
    from fastsda._classifier import TransferClassifier

    get_backend(arguments.device, arguments.threads)  # a mistake here should not wait for a download
    data, books, kitchen = _reviews(arguments.generated)
    y, y_test = ([_SENTIMENTS[label] for label in labels] for labels in (books.y_train, kitchen.y_test))
    target = [*(kitchen.X_unlabeled or []), *kitchen.X_train]  # raw ones first: mtl16's others are tokenised

    settings = {"device": arguments.device, "n_threads": arguments.threads, "random_state": 0}
    unadapted = TransferClassifier(**settings).fit(books.X_train, y)
    began = perf_counter()
    adapted = TransferClassifier(**settings).fit(books.X_train, y, X_target=target)
    seconds = perf_counter() - began
    before, after = (model.score(kitchen.X_test, y_test) for model in (unadapted, adapted))
    examples = _examples(adapted, target)

    if arguments.json:
        shown = [example._asdict() for example in examples]
        classifier = {"data": data, "seconds": seconds, "accuracy": after, "examples": shown}
        print_json({"data": data, "classifier": classifier, "unadapted": {"accuracy": before}})
        return
    accuracies = [["Books alone", f"{before:.1%}"], ["Adapted to kitchenware", f"{after:.1%}"]]
    show(
        f"The data: {_SOURCES[data]}.",
        "",
        f"The model learned from {len(y):,} labelled reviews of books, and adapted to {len(target):,} "
        f"unlabelled ones of kitchenware, in {seconds:.1f} s.",
        "Here are the short ones that it finds most negative and most positive, with the deciding terms.",
        "",
        *(line for example in examples for line in _example_lines(example)),
        f"Accuracy on {len(y_test):,} more kitchenware reviews, which neither model saw:",
        *table(accuracies, indent="  "),
        "",
        "To label a file of your own:",
        "  fastsda adapt --public reviews FILE -o labelled.csv",
        "To compare raw features with the papers' autoencoders:",
        "  fastsda reproduce benchmark --quick -o report/",
    )


def _reviews(generated: bool) -> "tuple[str, Domain, Domain]":
    """The name of the data set, its reviews of books, and those of kitchenware."""
    from fastsda import datasets

    if not generated:
        try:
            real = datasets.fetch_mtl16(domains=["books", "kitchen_housewares"], drop_leaked=True)
            return "mtl16", real["books"], real["kitchen_housewares"]
        except OSError as error:
            say(f"The real reviews are not available. {error}", "Using generated reviews instead.")
    made = datasets.make_reviews(domains=["books", "kitchen"], random_state=0)
    return "generated", made["books"], made["kitchen"]


def _examples(classifier: "TransferClassifier", texts: list[str]) -> "list[Example]":
    """The most negative and the most positive of the short texts about kitchenware, by the model."""
    from fastsda._classifier import current_model
    from fastsda._input.texts import read_texts
    from fastsda._report import explain_examples

    distinct = list(dict.fromkeys(texts))
    fitting = [text for text in distinct if len(text) <= _MAX_SHOWN_CHARACTERS and _KITCHENWARE.search(text)]
    candidates = fitting or distinct
    ranks = classifier.decision_function(candidates).argsort(kind="stable").tolist()
    shown = [candidates[k] for k in ranks[:_SHOWN_OF_A_CLASS] + ranks[::-1][:_SHOWN_OF_A_CLASS]]
    return explain_examples(current_model(classifier), read_texts(shown))


def _example_lines(example: "Example") -> list[str]:
    reasons = ", ".join(repr(term) for term, effect in example.terms if effect > 0)
    return [
        *textwrap.wrap(f'"{example.text}"', 100, initial_indent="  ", subsequent_indent="   "),
        f"      {example.label} ({example.confidence:.1%} sure): {reasons}",
        "",
    ]
