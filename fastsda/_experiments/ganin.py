"""A check of mSDA against the twelve accuracies in Table 1 of Ganin et al. 2016."""

from itertools import permutations
from typing import Any

import numpy as np

from fastsda._experiments import data, protocol
from fastsda._experiments.report import Report
from fastsda._experiments.study import Study

_NOISE = 0.5
_N_LAYERS = 5

#: Books, dvd, electronics and kitchen, each to the other three in that order.
_PUBLISHED = (83.0, 76.6, 82.1, 82.6, 73.9, 84.2, 76.2, 77.0, 84.7, 76.9, 78.8, 86.1)


def measure(study: Study) -> dict[str, float]:
    """Each pair's accuracy. A fit on two domains' training rows serves both directions."""
    domains = data.chen_benchmark(study.scale, binary=False)

    def errors(pair: list[str]) -> Any:
        model = protocol.msda(study, _NOISE, _N_LAYERS)
        both = {name: domains[name] for name in pair}
        return protocol.shared_outcome(study, both, model, with_test=False)["errors"]

    accuracies = {}
    for source, target in permutations(domains, 2):
        pair = sorted([source, target])
        table = study.step(f"Ganin's protocol, {pair[0]} and {pair[1]}", errors, pair)
        accuracies[f"{source} to {target}"] = 1 - table[pair.index(source)][pair.index(target)]
    return accuracies


def describe(accuracies: dict[str, float], report: Report) -> None:
    report.text(
        f"Under the protocol of Ganin et al. 2016: counts, noise {_NOISE}, and {_N_LAYERS} layers fitted "
        "on the 2,000 training reviews of the source and of the target."
    )
    ours = [100 * accuracy for accuracy in accuracies.values()]
    rows = zip([*accuracies, "Mean"], [*ours, np.mean(ours)], [*_PUBLISHED, np.mean(_PUBLISHED)], strict=True)
    report.table(["Pair", "Our mSDA", "Published"], ([name, f"{a:.1f}%", f"{b:.1f}%"] for name, a, b in rows))
