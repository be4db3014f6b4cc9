"""Transfer on the four-domain Amazon benchmark (Glorot et al. 2011, Figure 1 and Figure 2, left)."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from fastsda import baselines, metrics, plot
from fastsda._experiments import data, protocol
from fastsda._experiments.report import Report, percent
from fastsda._experiments.scale import Scale
from fastsda._experiments.study import Study

_PAPERS_ERRORS = {"Baseline": 0.243, "SFA": 0.213, "SDA_sh": 0.167}
_COMPARED = {
    "SCL": baselines.SCL,
    "SFA": baselines.SFA,
    "MCT": baselines.MCT,
    "T-SVM": baselines.TransductiveSVM,
}


def measure(study: Study) -> dict[str, Any]:
    scale, domains = study.scale, data.glorot_benchmark(study.scale)

    def shared(model: BaseEstimator) -> protocol.Outcome:
        return protocol.shared_outcome(study, domains, model, with_test=False)

    methods = {"Baseline": study.step("Baseline", protocol.svm_outcome, study, domains)}
    for name, method in _COMPARED.items():
        methods[name] = protocol.pairs_outcome(study, name, domains, method, with_test=False)
    sda_sh = protocol.best_noise(study, "SDA_sh", scale.sda_noises, lambda p: shared(protocol.sda(study, p)))
    paired = protocol.sda(study, sda_sh["noise"])
    methods["SDA"] = study.step(
        "SDA, fitted on each pair",
        lambda: protocol.svm_outcome(study, domains, paired, shared=False, fit_on_test=False),
    )
    methods["SDA_sh"] = sda_sh
    methods["mSDA"] = protocol.best_noise(
        study, "mSDA", scale.msda_noises, lambda p: shared(protocol.msda(study, p, scale.msda_layers))
    )
    return {"domains": list(domains), "methods": methods}


def describe(results: dict[str, Any], scale: Scale, report: Report) -> None:
    methods = results["methods"]
    baseline = methods["Baseline"]["errors"]
    losses = {name: metrics.transfer_loss(outcome["errors"], baseline) for name, outcome in methods.items()}
    ratios = {name: metrics.transfer_ratio(outcome["errors"], baseline) for name, outcome in methods.items()}
    report.text(
        f"Each domain has 1,600 reviews to train on and 400 to test on, as {scale.n_features:,} binary "
        "features. No method sees a test review. C is chosen by cross-validation on the source, and the "
        "noise by the mean in-domain validation error."
    )
    report.table(
        ["Method", "Mean transfer error", "In the paper", "Transfer ratio"],
        (
            [
                name,
                percent(protocol.mean_transfer_error(outcome)),
                percent(_PAPERS_ERRORS[name]) if name in _PAPERS_ERRORS else "",
                f"{ratios[name]:.2f}",
            ]
            for name, outcome in methods.items()
        ),
    )
    is_pair = ~np.eye(len(baseline), dtype=bool)
    rivals = np.min([losses[name] for name in ("Baseline", "SCL", "SFA", "MCT")], axis=0)
    report.text(
        f"SDA_sh beats the baseline, SCL, SFA and MCT on {(losses['SDA_sh'] < rivals)[is_pair].sum()} of "
        f"{is_pair.sum()} pairs; in the paper, on 11 of 12. It has one layer of {scale.units:,} units, noise "
        f"{methods['SDA_sh']['noise']} (of {list(scale.sda_noises)}), and {scale.epochs} epochs with "
        f"{scale.n_sampled} sampled columns. SDA is the same, fitted on each pair. mSDA has "
        f"{scale.msda_layers} layers and noise {methods['mSDA']['noise']} (of {list(scale.msda_noises)})."
    )
    with report.figure("transfer-losses", "Transfer loss of each pair", width=13) as ax:
        plot.transfer_losses(losses, results["domains"], ax=ax)
    with report.figure("transfer-ratios", "Transfer ratio of each method") as ax:
        plot.transfer_ratios(ratios, ax=ax)
