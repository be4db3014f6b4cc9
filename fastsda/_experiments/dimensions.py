"""SDA and mSDA as the vocabulary grows (Chen et al. 2012, Figure 1, right)."""

from typing import Any

from sklearn.base import BaseEstimator

from fastsda import metrics, plot
from fastsda._experiments import data, protocol
from fastsda._experiments.report import Report, duration, percent
from fastsda._experiments.scale import Scale
from fastsda._experiments.study import Study

_SDA_NOISE = 0.6


def measure(study: Study) -> dict[str, Any]:
    scale = study.scale
    everything = data.whole_vocabulary()

    def run(n_features: int, model: BaseEstimator | None) -> protocol.Outcome:
        domains = data.most_common_terms(everything, n_features)
        if model is None:
            return protocol.svm_outcome(study, domains)
        return protocol.shared_outcome(study, domains, model)

    fewest = scale.dimensions[0]
    noise = protocol.best_noise(
        study,
        f"mSDA, {fewest:,} features",
        scale.msda_noises,
        lambda p: run(fewest, protocol.msda(study, p, scale.msda_layers)),
    )["noise"]
    methods: dict[str, list[protocol.Outcome]] = {"Baseline": [], "SDA": [], "mSDA": []}
    for n_features in scale.dimensions:
        sda = protocol.sda(
            study, _SDA_NOISE, hidden_layer_sizes=(scale.dimensions_units,), max_epochs=scale.block_epochs
        )
        for name, model in zip(
            methods, [None, sda, protocol.msda(study, noise, scale.msda_layers)], strict=True
        ):
            methods[name].append(study.step(f"{name}, {n_features:,} features", run, n_features, model))
    return {"msda_noise": noise, "methods": methods}


def describe(results: dict[str, Any], scale: Scale, report: Report) -> None:
    methods = results["methods"]
    report.text(
        "The 8,000 labelled reviews of the benchmark, with their most common terms: 1,600 of a domain to "
        "train on, 400 to test on, and all of them for the representation. Both methods rebuild "
        f"{scale.n_features:,} pivots from blocks of as many features. mSDA has {scale.msda_layers} layers "
        f"and noise {results['msda_noise']} (of {list(scale.msda_noises)}). The SDA has "
        f"{scale.dimensions_units:,} units, noise {_SDA_NOISE}, {scale.n_sampled} sampled columns, and "
        f"{scale.block_epochs} epochs at every size. In an epoch, each block sees each row."
    )
    report.table(
        ["Features", *(f"{name} error" for name in methods), "SDA time", "mSDA time"],
        (
            [
                f"{n_features:,}",
                *(percent(protocol.mean_transfer_error(curve[k])) for curve in methods.values()),
                *(duration(methods[name][k]["seconds"]) for name in ("SDA", "mSDA")),
            ]
            for k, n_features in enumerate(scale.dimensions)
        ),
    )
    report.text(
        "In the paper, both gain from up to 30,000 features, and mSDA matches SDA while up to 450 times "
        "faster. Every ratio below is to the baseline's in-domain error with "
        f"{scale.dimensions[0]:,} features."
    )
    reference = methods["Baseline"][0]["errors"]
    curves = {
        name: [
            (n_features, metrics.transfer_ratio(outcome["errors"], reference))
            for n_features, outcome in zip(scale.dimensions, curve, strict=True)
        ]
        for name, curve in methods.items()
    }
    with report.figure("dimensions", "Transfer ratio against the number of features") as ax:
        plot.ratio_by_features(curves, ax=ax)
