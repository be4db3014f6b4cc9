"""`fastsda reproduce`, on a few generated reviews."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from fastsda import datasets
from fastsda._cli import main
from fastsda._cli.reproduce import EXPERIMENTS
from fastsda._experiments import protocol, scale
from fastsda._experiments.study import Study

TINY = replace(
    scale.QUICK,
    n_features=80,
    msda_noises=(0.5, 0.7, 0.9),
    units=16,
    epochs=2,
    n_sampled=30,
    sampled_checkpoints=(1, 2),
    exact_checkpoints=(1, 2),
    timed_dense_steps=2,
    large_domains=3,
    large_units=16,
    large_epochs=1,
    mlp_units=8,
    mlp_epochs=2,
    dimensions=(80, 160),
    block_epochs=1,
)

FIGURES = {
    "benchmark": {"transfer-losses", "transfer-ratios"},
    "disentangling": {"a-distances", "feature-reuse"},
    "large-scale": {"large-scale"},
    "timing": {"timing"},
    "dimensions": {"dimensions"},
}


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    texts = datasets.make_reviews(150, n_test=100, n_unlabeled=30, random_state=0)
    words = CountVectorizer(binary=True, dtype=np.float32).fit([t for d in texts.values() for t in d.X_train])
    matrices = {
        name: datasets.Domain(words.transform(d.X_train), d.y_train, words.transform(d.X_test), d.y_test)
        for name, d in texts.items()
    }
    for name, domains in [("amazon4", matrices), ("amazon4_terms", matrices), ("amazon25", texts)]:
        monkeypatch.setattr(datasets, f"fetch_{name}", lambda domains=domains, **_: domains)
    monkeypatch.setattr(scale, "QUICK", TINY)


def reproduce(experiment, folder, *options):
    return main(["reproduce", experiment, "--quick", "-o", str(folder), *options])


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_an_experiment_writes_results_figures_and_a_report(experiment, tmp_path, capsys):
    assert reproduce(experiment, tmp_path / "new" / "folder") == 0
    folder = tmp_path / "new" / "folder"
    report = (folder / "report.md").read_text()
    assert capsys.readouterr().out.strip() == report.strip()
    assert "reduced run" in report
    assert "paper" in report
    assert "nan" not in report.split()
    assert {path.stem for path in folder.glob("*.png")} == FIGURES[experiment]
    for name in FIGURES[experiment]:
        assert f"({name}.png)" in report
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")

    results = json.loads((folder / "results.json").read_text())
    assert reproduce(experiment, folder, "--json") == 0
    out, err = capsys.readouterr()
    assert json.loads(out) == results  # times too, so nothing ran again
    assert "..." not in err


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
