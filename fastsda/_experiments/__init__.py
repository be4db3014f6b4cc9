"""The papers' experiments. Each module measures, in steps that are saved, and then describes its results."""

from importlib import import_module
from pathlib import Path
from typing import Any

from fastsda._experiments.report import Report
from fastsda._experiments.study import Study


def reproduce(name: str, study: Study) -> Report:
    """Run an experiment, and write its results, figures and report into the study's folder."""
    experiment: Any = import_module(f"{__name__}.{name.replace('-', '_')}")
    results = experiment.measure(study)
    study.save("results.json", {"experiment": name, **study.circumstances, "results": results})
    report = Report(Path(study.folder), experiment.__doc__)
    experiment.describe(results, study.scale, report)
    report.finish(study.circumstances)
    return report
