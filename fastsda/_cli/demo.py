"""Compare raw features with mSDA on the 12 transfer pairs of the Amazon benchmark, in about a minute."""

import argparse
from itertools import permutations
from typing import Any

from fastsda._cli import options
from fastsda._cli.printing import print_json, print_table, say, shows_progress

EXAMPLES = """\
examples:
  fastsda demo
  fastsda demo --generated --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--generated", action="store_true", help="use generated reviews, and download nothing"
    )
    options.add_common(parser)


def run(arguments: argparse.Namespace) -> None:
    from fastsda import MSDA
    from fastsda._backends import get_backend
    from fastsda.evaluation import transfer_matrix
    from fastsda.metrics import transfer_ratio

    get_backend(arguments.device, arguments.threads)  # a mistake here should not wait for a download
    domains, is_real = _reviews(arguments.generated)
    # Fixed, since a search would repeat the fit for each value.
    noise = 0.7 if is_real else 0.5
    title = (
        "the Amazon benchmark of Blitzer, Dredze and Pereira (2007)"
        if is_real
        else "GENERATED reviews, not real ones"
    )
    n_rows = sum(len(domain.y_train) + len(domain.y_test) for domain in domains.values())
    say(f"Fitting 3 mSDA layers and the SVMs on {n_rows:,} reviews...")
    msda = MSDA(
        noise=noise,
        n_layers=3,
        output_layers=[0, 1, 2, 3],
        device=arguments.device,
        n_threads=arguments.threads,
        verbose=shows_progress(),
    )
    raw, adapted = (
        transfer_matrix(domains, features, n_threads=arguments.threads) for features in (None, msda)
    )
    report = {
        "data": "amazon4" if is_real else "generated",
        "pairs": [
            {
                "source": source,
                "target": target,
                "raw": 1 - raw.errors[s, t],
                "msda": 1 - adapted.errors[s, t],
            }
            for (s, source), (t, target) in permutations(enumerate(domains), 2)
        ],
        "mean": {"raw": 1 - raw.mean_transfer_error, "msda": 1 - adapted.mean_transfer_error},
        "transfer_ratio": {
            "raw": transfer_ratio(raw.errors, raw.errors),
            "msda": transfer_ratio(adapted.errors, raw.errors),
        },
        "seconds": {
            "msda": adapted.representation_seconds[0, 0],
            "raw_svms": raw.classifier_seconds.diagonal().sum(),
            "msda_svms": adapted.classifier_seconds.diagonal().sum(),
        },
    }
    if arguments.json:
        print_json(report)
    else:
        print(f"\nAccuracy of a linear SVM on {title}\n")
        _print(report)


def _reviews(generated: bool) -> tuple[dict[str, Any], bool]:
    from fastsda import datasets

    if not generated:
        try:
            return datasets.fetch_amazon4(binary=True), True
        except OSError as error:
            say(f"The real benchmark is not available. {error}", "Using generated reviews instead.")
    return datasets.make_reviews(n_test=1000, n_unlabeled=0, random_state=0), False


def _print(report: dict[str, Any]) -> None:
    named = [(f"{pair['source']} -> {pair['target']}", pair) for pair in report["pairs"]]
    rows = [
        [
            name,
            f"{scores['raw']:.1%}",
            f"{scores['msda']:.1%}",
            f"{100 * (scores['msda'] - scores['raw']):+.1f}",
        ]
        for name, scores in [*named, ("Mean", report["mean"])]
    ]
    print_table([["Source -> target", "Raw", "mSDA", "Gain"], *rows])
    ratios, seconds = report["transfer_ratio"], report["seconds"]
    print(
        f"\nTransfer ratio: {ratios['raw']:.2f} raw, {ratios['msda']:.2f} with mSDA "
        "(1 is as good as in-domain)."
    )
    print(
        f"Time: {seconds['msda']:.1f} s to fit and apply mSDA. The SVMs, with their search for C, took "
        f"{seconds['raw_svms']:.1f} s raw and {seconds['msda_svms']:.1f} s with mSDA."
    )
