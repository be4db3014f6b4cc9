"""Label a few reviews of another domain, then compare raw features with mSDA on the Amazon benchmark."""

import argparse
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING

from fastsda._cli import options
from fastsda._cli.printing import print_json, say, show, shows_progress, table

if TYPE_CHECKING:
    from fastsda._workflow.demo import Comparison, Miniature
    from fastsda.datasets import Domain

EXAMPLES = """\
examples:
  fastsda demo
  fastsda demo --generated --json
"""

_GENERATED = "GENERATED reviews, not real ones"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--generated", action="store_true", help="use generated reviews, and download nothing"
    )
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda._workflow import demo

    machine = {"device": arguments.device, "n_threads": arguments.threads}
    demo.check_machine(**machine)
    domains, is_real = _real_if_possible(demo.reviews, arguments.generated)
    miniature = demo.miniature(domains, **machine)
    classifier = _miniature_json(miniature, is_real)
    (say if arguments.json else show)(*_miniature_lines(miniature, is_real))

    domains, is_real = _real_if_possible(demo.benchmark, arguments.generated)
    n_rows = sum(len(domain.y_train) + len(domain.y_test) for domain in domains.values())
    say(f"Next, the papers' method. Fitting 3 mSDA layers and the SVMs on {n_rows:,} reviews...")
    comparison = demo.compare(domains, is_real=is_real, verbose=shows_progress(), **machine)
    if arguments.json:
        print_json(_comparison_json(comparison, is_real) | {"classifier": classifier})
    else:
        show(*_comparison_lines(comparison, is_real))


def _real_if_possible(
    load: "Callable[[bool], dict[str, Domain]]", generated: bool
) -> "tuple[dict[str, Domain], bool]":
    if not generated:
        try:
            return load(True), True
        except OSError as error:
            say(f"The real reviews are not available. {error}", "Using generated reviews instead.")
    return load(False), False


def _miniature_lines(miniature: "Miniature", is_real: bool) -> list[str]:
    data = "Amazon reviews, from the mtl16 set of Liu, Qiu and Huang (2017)" if is_real else _GENERATED
    lines = [
        f"The classifier, on {data}",
        "",
        f"It learned from {miniature.n_source:,} labelled reviews of books and {miniature.n_target:,} "
        f"unlabelled ones of kitchenware, in {miniature.seconds:.1f} s.",
        "Here are a few of the kitchenware reviews, each with its label and the terms that decided it.",
        "",
    ]
    for example in miniature.examples:
        reasons = ", ".join(repr(term) for term, effect in example.terms if effect > 0)
        lines += textwrap.wrap(f'"{example.text}"', 100, initial_indent="  ", subsequent_indent="   ")
        lines += [f"      {example.label} ({example.confidence:.0%} sure): {reasons}", ""]
    test = f"{miniature.n_test:,} more kitchenware reviews, which it never saw"
    return [*lines, f"Of {test}, it gets {miniature.accuracy:.1%} right.", ""]


def _miniature_json(miniature: "Miniature", is_real: bool) -> dict[str, object]:
    return {
        "data": "mtl16" if is_real else "generated",
        "seconds": miniature.seconds,
        "accuracy": miniature.accuracy,
        "examples": [example._asdict() for example in miniature.examples],
    }


def _comparison_lines(comparison: "Comparison", is_real: bool) -> list[str]:
    data = "the Amazon benchmark of Blitzer, Dredze and Pereira (2007)" if is_real else _GENERATED
    named = {" -> ".join(domains): pair for domains, pair in comparison.accuracies.items()}
    rows = [
        [name, f"{pair.raw:.1%}", f"{pair.msda:.1%}", f"{100 * (pair.msda - pair.raw):+.1f}"]
        for name, pair in (named | {"Mean": comparison.mean}).items()
    ]
    ratio, seconds = comparison.transfer_ratio, comparison.svm_seconds
    return [
        "",
        f"Accuracy of a linear SVM on {data}",
        "",
        *table([["Source -> target", "Raw", "mSDA", "Gain"], *rows]),
        "",
        f"Transfer ratio: {ratio.raw:.2f} raw, {ratio.msda:.2f} with mSDA (1 is as good as in-domain).",
        f"Time: {comparison.msda_seconds:.1f} s to fit and apply mSDA. The SVMs, with their search for C, "
        f"took {seconds.raw:.1f} s raw and {seconds.msda:.1f} s with mSDA.",
    ]


def _comparison_json(comparison: "Comparison", is_real: bool) -> dict[str, object]:
    return {
        "data": "amazon4" if is_real else "generated",
        "pairs": [
            {"source": source, "target": target, **pair._asdict()}
            for (source, target), pair in comparison.accuracies.items()
        ],
        "mean": comparison.mean._asdict(),
        "transfer_ratio": comparison.transfer_ratio._asdict(),
        "seconds": {
            "msda": comparison.msda_seconds,
            "raw_svms": comparison.svm_seconds.raw,
            "msda_svms": comparison.svm_seconds.msda,
        },
    }
