"""`fastsda reproduce`, on a few generated reviews."""

import json
import re
from itertools import count

import numpy as np
import pytest
from baselines import msda_numpy
from models.surface import FOLDER, TINY, key_paths, tiny_experiments
from numpy.testing import assert_array_equal
from support import bag_of_words

from fastsda import SDA
from fastsda._cli import main
from fastsda._cli.reproduce import EXPERIMENTS
from fastsda._experiments import protocol, public_msda, scale
from fastsda._experiments.study import Study

SURFACES = list(FOLDER.glob("surface-*.json"))
MARKS = dict.fromkeys(["benchmark", "convergence", "timing"], pytest.mark.slow)
FIGURES = {
    "benchmark": {"transfer-losses", "transfer-ratios"},
    "convergence": {"convergence"},
    "disentangling": {"a-distances", "feature-reuse"},
    "large-scale": {"large-scale"},
    "timing": {"timing"},
    "dimensions": {"dimensions"},
}


@pytest.fixture(autouse=True)
def tiny():
    with tiny_experiments():
        yield


def reproduce(experiment, folder, *options):
    return main(["reproduce", experiment, "--quick", "-o", str(folder), *options])


def tables_of_errors(value):
    if isinstance(value, dict) and "errors" in value:
        yield np.array(value["errors"])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tables_of_errors(item)


@pytest.mark.parametrize(
    "experiment", [pytest.param(name, marks=MARKS.get(name, ())) for name in EXPERIMENTS]
)
@pytest.mark.slow
def test_an_experiment_writes_results_figures_and_a_report(experiment, tmp_path, capsys):
    assert reproduce(experiment, tmp_path / "new" / "folder") == 0
    folder = tmp_path / "new" / "folder"
    report = (folder / "report.md").read_text()
    assert capsys.readouterr().out.strip() == report.strip()
    assert "reduced run" in report
    assert "paper" in report
    assert re.findall(r"\b(?:nan|inf|None)\b", report) == []
    assert {path.stem for path in folder.glob("*.png")} == FIGURES[experiment]
    for name in FIGURES[experiment]:
        assert f"({name}.png)" in report
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")

    results = json.loads((folder / "results.json").read_text(), parse_constant=pytest.fail)  # as for NaN
    for file in SURFACES:
        assert set(json.loads(file.read_text())["reproduce"].get(experiment, [])) <= key_paths(results)
    if experiment not in ("convergence", "disentangling"):  # which have no tables of errors
        tables = list(tables_of_errors(results))
        assert all(0 <= errors.min() <= errors.max() <= 1 for errors in tables)
        assert min(errors.mean() for errors in tables) < 0.47  # even on so few rows, some method learns
    assert reproduce(experiment, folder, "--json") == 0
    out, err = capsys.readouterr()
    assert json.loads(out) == results  # times too, so nothing ran again
    assert "..." not in err


@pytest.mark.slow
def test_an_interrupted_run_goes_on_where_it_stopped(tmp_path, monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("fastsda._sda.SDA.fit", interrupt)
        assert reproduce("dimensions", tmp_path) == 130
    assert not (tmp_path / "results.json").exists()
    assert reproduce("dimensions", tmp_path) == 0
    err = capsys.readouterr().err
    assert "Baseline, 80 features: done before" in err
    assert "\nSDA, 80 features: done before" not in err


def test_a_folder_with_another_run_is_left_alone(tmp_path, capsys):
    Study(tmp_path, "timing", scale.FULL).step("one", lambda: 1)
    before = (tmp_path / "steps.json").read_bytes()
    assert reproduce("dimensions", tmp_path) == 1
    assert "another experiment and scale" in capsys.readouterr().err
    assert (tmp_path / "steps.json").read_bytes() == before


def test_settings_are_chosen_by_validation_and_not_by_test_error(tmp_path):
    def run(noise):
        return {"validation_error": noise, "errors": np.full((2, 2), 1 - noise)}

    assert protocol.best_noise(Study(tmp_path, "any", TINY), "any", [0.7, 0.5, 0.9], run)["noise"] == 0.5


@pytest.mark.parametrize("X", [bag_of_words(), bag_of_words().toarray()], ids=["sparse", "dense"])
def test_the_public_msda_is_that_of_the_benchmarks(X):
    X = X.astype(np.float64)
    for ours, theirs in zip(public_msda.fit_layer(X, 0.6), msda_numpy.fit_layer(X, 0.6), strict=True):
        assert_array_equal(ours, theirs)


@pytest.mark.slow
def test_a_long_run_goes_on_from_its_last_weights(tmp_path, monkeypatch):
    assert reproduce("convergence", tmp_path / "whole") == 0
    calls, fit = count(), SDA.partial_fit

    def interrupted(model, X):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return fit(model, X)

    monkeypatch.setattr(SDA, "partial_fit", interrupted)
    assert reproduce("convergence", tmp_path / "parts") != 0
    assert reproduce("convergence", tmp_path / "parts") == 0
    whole, parts = (json.loads((tmp_path / name / "results.json").read_text()) for name in ("whole", "parts"))
    assert whole == parts
    curves = whole["results"]["curves"]
    lowest = [min(point["validation_error"] for point in curve) for curve in curves]
    assert lowest[whole["results"]["chosen"]] == min(lowest)
    assert not list(tmp_path.glob("*/*.fsda"))
