"""Transfer between the domains of the large Amazon set (Glorot et al. 2011, Figure 4)."""

from functools import cache
from typing import Any

import numpy as np

from fastsda import metrics, plot
from fastsda._experiments import data, mlp, protocol
from fastsda._experiments.report import Report, percent
from fastsda._experiments.scale import Scale
from fastsda._experiments.study import Study
from fastsda._sda import SDA

_PAPERS_ERRORS = {"Baseline": 0.145, "MLP": 0.139, "SDA_sh1": 0.115, "SDA_sh3": 0.109}
_SDA_NOISE = 0.8  # the paper's usual choice
_MSDA_RANK = 512


def measure(study: Study) -> dict[str, Any]:
    scale = study.scale
    domains = data.large_set(study.scale)

    @cache
    def stack() -> tuple[SDA, float]:
        sizes = (scale.large_units,) * 3
        model = protocol.sda(study, _SDA_NOISE, hidden_layer_sizes=sizes, max_epochs=scale.large_epochs)
        return model, protocol.timed(model.fit, data.stacked(domains, with_test=False))

    def layers(n: int) -> protocol.Outcome:
        model, seconds = stack()
        return protocol.fitted_outcome(
            study, domains, model.set_params(output_layers=list(range(1, n + 1))), seconds
        )

    def msda(noise: float) -> protocol.Outcome:
        model = protocol.msda(study, noise, scale.msda_layers).set_params(rank=_MSDA_RANK)
        return protocol.shared_outcome(study, domains, model, with_test=False)

    methods = {
        "Baseline": study.step("Baseline", protocol.svm_outcome, study, domains),
        "MLP": mlp.outcome(study, domains),
        "SDA_sh1": study.step("SDA_sh, 1 layer", layers, 1),
        "SDA_sh3": study.step("SDA_sh, 3 layers", layers, 3),
        "mSDA": protocol.best_noise(study, "mSDA", scale.msda_noises[::2], msda),
    }
    return {"domains": list(domains), "n_rows": data.stacked(domains).shape[0], "methods": methods}


def describe(results: dict[str, Any], scale: Scale, report: Report) -> None:
    methods = results["methods"]
    baseline = np.array(methods["Baseline"]["errors"])
    # A ratio to an error of zero is undefined, and the smallest test sets hold two dozen reviews.
    rated = np.flatnonzero(baseline.diagonal())
    ratios = {}
    for name, outcome in methods.items():
        errors, base = (np.array(e)[np.ix_(rated, rated)] for e in (outcome["errors"], baseline))
        ratios[name] = metrics.in_domain_ratio(errors, base), metrics.transfer_ratio(errors, base)
    report.text(
        f"{len(baseline)} domains and {results['n_rows']:,} reviews, where the paper has 22 and 340,000, as "
        f"{scale.n_features:,} binary features. No method sees a test review. The ratios cover the "
        f"{len(rated)} domains in which the baseline makes an error."
    )
    report.table(
        ["Method", "Mean transfer error", "In the paper", "In-domain ratio", "Transfer ratio"],
        (
            [
                name,
                percent(protocol.mean_transfer_error(outcome)),
                percent(_PAPERS_ERRORS[name]) if name in _PAPERS_ERRORS else "",
                *(f"{ratio:.2f}" for ratio in ratios[name]),
            ]
            for name, outcome in methods.items()
        ),
    )
    report.text(
        f"The SDA has {scale.large_units:,} units a layer (the paper: 5,000), noise {_SDA_NOISE} and "
        f"{scale.large_epochs} epochs a layer, with {scale.n_sampled} sampled columns in the first; SDA_sh3 "
        f"uses its three layers side by side. mSDA has {scale.msda_layers} layers of rank {_MSDA_RANK}, "
        f"and noise {methods['mSDA']['noise']} (of {list(scale.msda_noises[::2])})."
    )
    report.text(mlp.description(methods["MLP"], scale))
    with report.figure("large-scale", "Transfer ratio against in-domain ratio") as ax:
        plot.ratio_by_in_domain_ratio(ratios, ax=ax)
