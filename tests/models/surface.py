"""List the public names, arguments, flags and JSON keys, which every later release must keep.

    python tests/models/surface.py

Run it on a release, from an environment that holds just that release.
"""

import argparse
import contextlib
import inspect
import io
import json
import shutil
import tempfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import joblib
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import fastsda
from fastsda import datasets
from fastsda._cli import _parser, main
from fastsda._cli.reproduce import EXPERIMENTS
from fastsda._experiments import scale

FOLDER = Path(__file__).parent
MODULES = ["fastsda", *(f"fastsda.{name}" for name in "baselines datasets evaluation metrics plot".split())]  # noqa: SIM905

#: Each runs in a folder with source.csv, target.csv, scores.csv and parts/.
JSON_COMMANDS = [
    "adapt source.csv target.csv -o out.csv --model model.fsda --json",
    "adapt source.csv target.csv --json",
    "predict model.fsda target.csv -o out.csv --json",
    "predict model.fsda target.csv --json",
    "evaluate model.fsda source.csv --json",
    "sample target.csv -n 5 -o sample.csv --json",
    "calibrate model.fsda source.csv --model calibrated.fsda --json",
    "predict calibrated.fsda target.csv -o out.csv --min-confidence 0.6 --json",
    "adapt source.csv target.csv --unlabeled target.csv --checked source.csv -o out.csv --json",
    "train source.csv --model trained.fsda --json",
    "predict model.fsda target.csv -o out.csv --top 50% --of great --json",
    "predict model.fsda parts -o labelled/ --json",
    "predict calibrated.fsda source.csv -o out.csv --by label --json",
    "train scores.csv --score mark --model scores.fsda --json",
    "evaluate scores.fsda scores.csv --score mark --json",
]

TINY = replace(
    scale.QUICK,
    n_features=80,
    msda_noises=(0.5, 0.7, 0.9),
    units=16,
    epochs=2,
    n_splits=1,
    n_whole_vocabulary_splits=1,
    sda_noises=(0.6,),
    sda_sizes=(16,),
    rounds=(scale.Round(8, 1, 1),),
    chosen_epochs=2,
    n_sampled=30,
    sampled_checkpoints=(1, 2),
    exact_checkpoints=(1, 2),
    timed_dense_steps=2,
    n_timings=1,
    large_domains=3,
    large_units=16,
    large_epochs=1,
    mlp_units=8,
    mlp_epochs=2,
    dimensions=(80, 160),
    dimensions_units=16,
    block_epochs=1,
)


def arguments(function):
    return [
        {
            "name": name,
            "kind": given.kind.name,
            "default": None if given.default is given.empty else repr(given.default),
        }
        for name, given in inspect.signature(function).parameters.items()
    ]


def names():
    """Each public function, class and method, with its arguments; None for a property or a warning."""
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            is_warning = isinstance(thing, type) and issubclass(thing, Warning)  # which has no signature
            found[path] = None if is_warning else arguments(thing)
            for base in getattr(thing, "__mro__", ()):
                if base.__module__.startswith("fastsda"):
                    for key in (key for key in vars(base) if not key.startswith(("_", "set_"))):
                        member = getattr(thing, key)
                        found[f"{path}.{key}"] = arguments(member) if inspect.isfunction(member) else None
    return found


def attributes(model):
    return sorted(key for key in dir(model) if key.endswith("_") and key[0] != "_" and hasattr(model, key))


def flags():
    """For each command, its positional arguments in order, and each option's choices."""
    commands = next(action for action in _parser()._actions if isinstance(action, argparse._SubParsersAction))
    return {
        name: {
            "positional": [action.dest for action in parser._actions if not action.option_strings],
            "options": {
                flag: {"takes_value": action.nargs != 0, "choices": list(action.choices or [])}
                for action in parser._actions
                for flag in action.option_strings
            },
        }
        for name, parser in {"": _parser(), **commands.choices}.items()
    }


def key_paths(value, prefix=""):
    """Such as "source.rows" and "pairs[].raw"."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, f"{prefix}[]")}
    if not isinstance(value, dict):
        return set()
    paths = {f"{prefix}.{key}".lstrip("."): item for key, item in value.items()}
    return set(paths).union(*(key_paths(item, path) for path, item in paths.items()))


def printed_keys(command):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as out:
        assert main(command.split()) == 0
    return sorted(key_paths(json.JSONDecoder().raw_decode(out.detach().getvalue().decode())[0]))


def json_keys():
    rows = [(f"it is {word} on day {day}", word) for day in range(20) for word in ("awful", "great")]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("source.csv").write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
        Path("target.csv").write_text("text\n" + "".join(f"{text}\n" for text, _ in rows))
        marks = "".join(f"{text},{int(label == 'great')}\n" for text, label in rows)
        Path("scores.csv").write_text("text,mark\n" + marks)
        Path("parts").mkdir()
        shutil.copy("target.csv", "parts")
        return {command: printed_keys(command) for command in JSON_COMMANDS}


@contextlib.contextmanager
def tiny_experiments():
    """Make `fastsda reproduce --quick` run on a few generated reviews."""
    texts = datasets.make_reviews(150, n_test=100, n_unlabeled=30, random_state=0)
    words = CountVectorizer(binary=True, dtype=np.float32).fit([t for d in texts.values() for t in d.X_train])
    matrices = {
        name: datasets.Domain(words.transform(d.X_train), d.y_train, words.transform(d.X_test), d.y_test)
        for name, d in texts.items()
    }
    fetchers = dict.fromkeys(["fetch_amazon4", "fetch_amazon4_terms"], lambda **_: matrices)
    with (
        patch.multiple(datasets, fetch_amazon25=lambda **_: texts, **fetchers),
        patch.object(scale, "QUICK", TINY),
    ):
        yield


def experiment_keys():
    """Those of results.json, which `--json` prints."""
    with tiny_experiments(), tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return {name: printed_keys(f"reproduce {name} --quick -o {name} --json") for name in EXPERIMENTS}


if __name__ == "__main__":
    pickles = sorted(FOLDER.glob(f"pickles/{fastsda.__version__}-*.joblib"))
    surface = {
        "names": names(),
        "attributes": {path.stem.partition("-")[2]: attributes(joblib.load(path)) for path in pickles},
        "flags": flags(),
        "json": json_keys(),
        "demo": printed_keys("demo --generated --json"),
        "reproduce": experiment_keys(),
    }
    (FOLDER / f"surface-{fastsda.__version__}.json").write_text(json.dumps(surface, indent=1) + "\n")
