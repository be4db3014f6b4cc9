"""What users of a release hold, its model files, pickles and programs, keeps working."""

import json
import pickle

import joblib
import numpy as np
import pytest
import sklearn
from models import surface
from models.make import BOOKS, FOLDER, KINDS, KITCHEN, MATRIX, answers, outputs
from models.make_pickles import contents
from numpy.testing import assert_allclose
from packaging.version import Version
from sklearn.base import clone
from support import doubted, run_python

from fastsda import load, save
from fastsda._persistence import container

pytestmark = [
    doubted("few_labelled_rows", "small_class", "weak_transfer"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
]


def record(file):
    return json.loads(file.with_suffix(".json").read_text())


def each(files):
    return pytest.mark.parametrize("file", sorted(files), ids=lambda file: file.stem)


PICKLES = list(FOLDER.glob("pickles/*.joblib"))
MODELS = [*FOLDER.glob("*.fsda"), *(file for file in PICKLES if "outputs" in record(file))]
SURFACES = list(FOLDER.glob("surface-*.json"))

#: The scikit-learn that is installed, and the one that wrote the pickles.
SKLEARN, PICKLED_BY = Version(sklearn.__version__).release[:2], (1, 9)

#: With a class that a model file has never held.
ONLY_FOR_PICKLES = (
    "deferring",
    "foreign-three-classes",
    "foreign-probabilities",
    "coda",
    "mct",
    "scl",
    "sfa",
    "transductive",
)


#: Constructor arguments, which were class attributes too so that older pickles had them.
ARGUMENTS = {"precision", "recipe", "teacher", "n_taught", "defer"}

#: 0.2.0 gave nearly every term of a calibrated model of three classes an effect of zero.
WRONGLY_EXPLAINED = "calibrated-three-classes", "calibrated-foreign-head"

#: Shares leave out a missing text, and doubt one without a known word. Releases up to 0.3.0 did neither.
UNREADABLE = {"", "qwzx", "Привет, мир!"}

#: The estimates, from before that change, for the texts from which the fixtures' checked rows were drawn.
KITCHEN_SHARES = json.loads((FOLDER / "kitchen-shares.json").read_text("utf-8"))

#: The changelog gives the upgrade step of each.
DROPPED_JSON_KEYS = {"source"}
NEW_DEFAULTS = {("fastsda.load", "mmap"): "False"}


def opened(file):
    return load(file) if file.suffix == ".fsda" else joblib.load(file)


def skip_if_scikit_learn_is_too_old(file):
    if "foreign-three-classes" in file.stem and SKLEARN < PICKLED_BY:
        pytest.skip("holds an SVC pickled by scikit-learn 1.9, which an older scikit-learn cannot run")


def assert_as_recorded(model, file):
    skip_if_scikit_learn_is_too_old(file)
    expected = record(file)
    actual = outputs(model, expected["X"])
    assert actual.keys() == expected["outputs"].keys()
    for method, values in expected["outputs"].items():
        if method == "predict":
            assert actual[method] == values
        else:
            assert_allclose(actual[method], values, rtol=1e-4, atol=1e-4)


@each(MODELS)
def test_a_model_gives_the_outputs_that_it_gave(file):
    assert_as_recorded(opened(file), file)


@each(file for file in MODELS if record(file).get("answers"))
def test_a_classifier_gives_the_shares_and_the_explanations_that_it_gave(file):
    skip_if_scikit_learn_is_too_old(file)
    expected, actual = record(file)["answers"], answers(opened(file), record(file)["X"])
    assert (actual["diagnostics"], actual["attributes"]) == (expected["diagnostics"], expected["attributes"])
    if file.stem.startswith(("format2", "0.2.0")) and file.stem.endswith(WRONGLY_EXPLAINED):
        assert [terms.keys() for terms in actual["explain"]] == [
            terms.keys() for terms in expected["explain"]
        ]
    else:
        assert actual["explain"] == [
            pytest.approx(terms, rel=1e-4, abs=1e-4) for terms in expected["explain"]
        ]
    if not expected["shares"] or expected["shares"][0][1] is None:  # without checked rows it is an error now
        return
    today, released = np.array(actual["shares"], float), np.array(expected["shares"], float)
    if UNREADABLE.isdisjoint(record(file)["X"]) or not file.stem.startswith(("format", "0.2.0", "0.3.0")):
        assert_allclose(today, released, atol=1e-4)
    for first, second in (today, released), (released, today):
        assert ((second[:, 1] - 0.01 <= first[:, 0]) & (first[:, 0] <= second[:, 2] + 0.01)).all()


@each(file for file in MODELS if file.stem in KITCHEN_SHARES)
def test_a_classifier_gives_its_own_target_the_shares_that_it_gave(file):
    estimates = [share.estimate for share in opened(file).shares(KITCHEN[0]).values()]
    assert_allclose(estimates, KITCHEN_SHARES[file.stem], atol=1e-4)


@each(MODELS)
def test_a_model_has_every_parameter_of_today(file):
    model = opened(file)
    if "foreign" in file.stem and file.suffix == ".joblib" and SKLEARN != PICKLED_BY:
        # The user's own classifier is scikit-learn's pickle, which lacks another version's parameters.
        assert type(model)().get_params(deep=False).keys() == model.get_params(deep=False).keys()
        return
    assert clone(model).get_params().keys() == model.get_params().keys()
    assert repr(model).startswith(type(model).__name__)
    assert_as_recorded(model.set_params(**model.get_params(deep=False)), file)


@each(MODELS)
def test_a_model_can_be_saved_again(file, tmp_path):
    model = opened(file)
    assert_as_recorded(pickle.loads(pickle.dumps(model)), file)
    if not any(kind in file.stem for kind in ONLY_FOR_PICKLES):
        save(model, tmp_path / "again.fsda")
        assert_as_recorded(load(tmp_path / "again.fsda"), file)


@each(file for file in MODELS if file.stem.endswith(("classifier-texts", "classifier-tuned")))
def test_a_classifier_explains_and_can_be_fitted_again(file):
    model = opened(file)
    assert model.explain(["The pan is awful."], top=1)[0][0][1] < 0
    assert model.fit(*BOOKS, X_target=KITCHEN[0]).score(*KITCHEN) == 1


@each(file for file in MODELS if file.stem.endswith("-sda") and "classifier" not in file.stem)
def test_an_sda_trains_on(file):
    assert opened(file).partial_fit(MATRIX).n_iter_ == 3


@each(file for file in PICKLES if "contents" in record(file))
def test_a_result_holds_what_it_held(file):
    assert contents(joblib.load(file)).items() >= record(file)["contents"].items()


@pytest.mark.slow
def test_pickles_open_in_a_process_that_has_imported_nothing():
    files = sorted(map(str, PICKLES), key=lambda name: "reviews" not in name)  # the class that moved is first
    result = run_python(f"import joblib; [joblib.load(file) for file in {files}]")
    assert result.returncode == 0, result.stderr


def test_each_kind_has_a_file_of_the_present_format():
    wanted = {f"format{container.FORMAT_VERSION}-{kind}" for kind in KINDS}
    assert wanted <= {file.stem for file in FOLDER.glob("*.fsda")}, "Run tests/models/make.py."


@each(SURFACES)
class TestPrograms:
    def test_names_and_arguments(self, file):
        today = surface.names()
        for name, released in record(file)["names"].items():
            assert name in today or name.rpartition(".")[2] in ARGUMENTS
            if released is not None:
                released = [
                    old | {"default": NEW_DEFAULTS.get((name, old["name"]), old["default"])}
                    for old in released
                ]
                assert [new for new in released if new not in today[name]] == [], name
                assert all(
                    new["default"] or "VAR" in new["kind"] for new in today[name] if new not in released
                ), name
                by_position = [old for old in released if old["kind"] != "KEYWORD_ONLY"]
                assert today[name][: len(by_position)] == by_position, name

    def test_fitted_attributes(self, file):
        for kind in KINDS.keys() & record(file)["attributes"].keys():
            model = KINDS[kind]()[0]
            assert [name for name in record(file)["attributes"][kind] if not hasattr(model, name)] == [], kind

    def test_flags(self, file):
        today = surface.flags()
        for command, released in record(file)["flags"].items():
            assert today[command]["positional"][: len(released["positional"])] == released["positional"]
            for flag, old in released["options"].items():
                new = today[command]["options"][flag]
                assert new["takes_value"] == old["takes_value"]
                assert not new["choices"] or (old["choices"] and set(old["choices"]) <= set(new["choices"]))

    def test_json_keys(self, file):
        today = surface.json_keys()
        for command, keys in record(file)["json"].items():
            kept = {key for key in keys if key.partition(".")[0] not in DROPPED_JSON_KEYS}
            assert kept <= set(today[command]), command

    @pytest.mark.slow
    def test_the_demos_json_keys(self, file):
        kept = {key for key in record(file)["demo"] if key.startswith(("data", "classifier"))}
        assert kept <= set(surface.printed_keys("demo --generated --json"))
