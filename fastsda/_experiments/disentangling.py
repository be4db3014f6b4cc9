"""What SDA_sh does to domain and sentiment (Glorot et al. 2011, Figure 2, right, and Figure 3)."""

from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from fastsda import metrics, plot
from fastsda._experiments import data, protocol
from fastsda._experiments.report import Report, percent
from fastsda._experiments.scale import Scale
from fastsda._experiments.study import Study

_NOISE = 0.8  # the paper's usual choice
_FEATURES_TO_A_SELECTED_ONE = 50


def measure(study: Study) -> dict[str, Any]:
    domains = data.glorot_benchmark(study.scale)

    @cache
    def features(kind: str) -> dict[str, tuple[Any, np.ndarray]]:
        if kind == "raw":
            return {name: (d.X_train, d.y_train) for name, d in domains.items()}
        model = protocol.sda(study, _NOISE).fit(data.stacked(domains, with_test=False))
        return {name: (model.transform(d.X_train), d.y_train) for name, d in domains.items()}

    def distance(kind: str, a: str, b: str) -> float:
        return metrics.proxy_a_distance(features(kind)[a][0], features(kind)[b][0], n_threads=study.n_threads)

    def reuse(kind: str) -> np.ndarray:
        return metrics.feature_reuse(features(kind), n_selected=_n_selected(study.scale))

    kinds = "raw", "SDA_sh"
    return {
        "distances": {
            f"{a}, {b}": [
                study.step(f"A-distance, {kind}, {a} and {b}", distance, kind, a, b) for kind in kinds
            ]
            for a, b in combinations(domains, 2)
        },
        "reuse": {kind: study.step(f"Feature reuse, {kind}", reuse, kind) for kind in kinds},
    }


def describe(results: dict[str, Any], scale: Scale, report: Report) -> None:
    distances = results["distances"]
    reuse = {kind: np.array(n) for kind, n in results["reuse"].items()}
    report.text(
        f"SDA_sh has one layer of {scale.units:,} units, noise {_NOISE}, and {scale.epochs} epochs with "
        f"{scale.n_sampled} sampled columns. It raises the proxy A-distance of "
        f"{sum(after > before for before, after in distances.values())} of {len(distances)} pairs. The paper "
        "reports a rise."
    )
    report.table(
        ["Pair", "Raw", "SDA_sh"], ([pair, *(f"{d:.3f}" for d in both)] for pair, both in distances.items())
    )
    with report.figure("a-distances", "Proxy A-distances before and after SDA_sh") as ax:
        plot.proxy_a_distances(distances, ax=ax)

    report.text(
        f"An L1-regularised SVM selects {_n_selected(scale)} features for each sentiment task and each "
        "domain-recognition task. In the paper, far fewer features serve both kinds after SDA_sh."
    )
    rows = []
    for kind, counts in reuse.items():
        sentiment, domain, both = counts[1:, 0].sum(), counts[0, 1:].sum(), counts[1:, 1:].sum()
        share = both / max(1, sentiment + domain + both)
        rows.append([kind, str(sentiment), str(domain), str(both), percent(share)])
    report.table(["Features", "Sentiment only", "Domain only", "Both", "Share that serves both"], rows)
    with report.figure("feature-reuse", "Tasks that use each feature", panels=2, width=10) as axes:
        for ax, (kind, counts) in zip(axes, reuse.items(), strict=True):
            plot.feature_reuse(counts, ax=ax).set_title(kind)


def _n_selected(scale: Scale) -> int:
    return max(2, scale.n_features // _FEATURES_TO_A_SELECTED_ONE)
