"""Handing texts to the teacher when predicting: in Python, from a file, and on the command line."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from cli_support import fastsda, write_csv
from label_kinds import KINDS, ONE_LABEL
from numpy.testing import assert_allclose, assert_array_equal
from teachers import Hub, Knowing

from fastsda import TransferClassifier, TransferWarning, load, save
from fastsda.datasets import make_reviews

BOOKS, KITCHEN = make_reviews(600, domains=["books", "kitchen"], n_test=600, random_state=0).values()
TEST, TRUTH = KITCHEN.X_test, KITCHEN.y_test


def knowing(**options):
    return Knowing(
        BOOKS.X_train + KITCHEN.X_train + TEST, np.r_[BOOKS.y_train, KITCHEN.y_train, TRUTH], **options
    )


def fit(teacher, kind=ONE_LABEL, **options):
    model = TransferClassifier(teacher=teacher, n_taught=400, random_state=0, **options)
    return model.fit(BOOKS.X_train, kind.given(BOOKS.y_train), X_target=KITCHEN.X_train)


@pytest.fixture(params=KINDS, ids=repr)
def kind(request):
    return request.param


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Hub(monkeypatch, wise=knowing(), other=knowing(noise=0.3))


@pytest.mark.parametrize("share", [0, 0.1, 0.3, 0.6, 1])
def test_about_that_share_of_new_texts_is_deferred_and_they_are_the_least_sure(share, kind):
    teacher = knowing()
    model = fit(teacher, kind)
    margins = np.abs(model.decision_function(TEST)).reshape(len(TEST), -1).min(axis=1)
    model.set_params(defer=share).predict(TEST)
    is_deferred = np.array([text in teacher.asked for text in TEST])
    assert is_deferred.mean() == pytest.approx(share, abs=0.08 * (0 < share < 1))
    assert margins[is_deferred].max(initial=0) <= margins[~is_deferred].min(initial=np.inf)


def test_accuracy_rises_with_the_share(kind):
    model = fit(knowing(), kind)
    none, some, every = (
        model.set_params(defer=share).score(TEST, kind.given(TRUTH)) for share in (0, 0.3, 1)
    )
    assert none + 0.04 < some < every
    assert every > 0.98


def test_a_text_gets_one_answer_in_any_batch_and_from_every_method(kind):
    model = fit(knowing(), kind, defer=0.4)
    alone = np.vstack([model.predict_proba([text]) for text in TEST[:30]])
    together = fit(knowing(), kind, defer=0.4).predict_proba(TEST)
    assert_allclose(alone, together[:30], atol=1e-6)
    is_given = kind.has(model.predict(TEST), 1)
    assert together[is_given, 1].min() > together[~is_given, 1].max()
    assert_array_equal(is_given, model.decision_function(TEST).reshape(len(TEST), -1)[:, -1] > 0)


def test_an_unknown_text_is_deferred_and_a_blank_is_not(kind):
    teacher = knowing()
    model = fit(teacher, kind, defer=0.1)
    probabilities = model.predict_proba(["qwzx", " "])
    assert ("qwzx" in teacher.asked, " " in teacher.asked) == (True, False)
    assert_allclose(probabilities[1], list(model.target_prior_.values()))


def test_explanations_are_the_students(kind):
    model = fit(knowing(), kind)
    expected = model.explain(TEST[:20]), model.top_terms(TEST)
    assert (model.set_params(defer=1).explain(TEST[:20]), model.top_terms(TEST)) == expected


@pytest.mark.parametrize("reopen", [lambda model: model, lambda model: (save(model, "m"), load("m"))[1]])
def test_a_calibration_serves_only_the_share_that_it_was_made_with(hub, reopen, kind):
    checked = TEST[:50], kind.given(TRUTH[:50])
    uncalibrated = fit("wise", kind).predict_proba(TEST)
    model = fit("wise", kind, defer=0.3).calibrate(*checked)
    calibrated, share = model.predict_proba(TEST), model.shares(TEST)[1]
    assert share.low < TRUTH.mean() < share.high

    model = reopen(model.set_params(defer=0))
    with pytest.warns(TransferWarning, match=r"calibrated with defer=0\.3"):
        assert_array_equal(model.predict_proba(TEST), uncalibrated)
    with (
        pytest.warns(TransferWarning, match=r"calibrated with defer=0\.3"),
        pytest.raises(ValueError, match="checked"),
    ):
        model.shares(TEST)
    with warnings.catch_warnings(action="error"):
        assert_allclose(model.set_params(defer=0.3).predict_proba(TEST), calibrated)
        assert model.set_params(defer=0.6).calibrate(*checked).shares(TEST)[1].low > 0.3


@pytest.mark.parametrize(("teacher", "defer"), [(None, 0.3), (knowing(), -1), (knowing(), "all")])
def test_a_wrong_share_is_refused_when_predicting(teacher, defer):
    with pytest.raises(ValueError, match="defer"):
        fit(teacher).set_params(defer=defer).predict(TEST)


def test_a_file_names_the_teacher_which_the_first_deferral_loads_on_the_models_device(hub, kind):
    model = fit(Path("wise"), kind, defer=0.3)
    save(model, "m")
    hub.loaded.clear()
    opened = load("m")
    assert (opened.teacher, opened.defer) == ("wise", 0.3)
    opened.set_params(defer=0).predict(TEST)
    assert hub.loaded == []
    for texts in (TEST[:200], TEST[200:400]):
        assert_allclose(opened.set_params(defer=0.3).predict_proba(texts), model.predict_proba(texts))
    opened.set_params(device="cuda:1").predict(TEST)
    assert hub.loaded == [("wise", "cpu"), ("wise", "cuda:1")]


def test_a_pickle_holds_no_pretrained_model(hub, kind):
    model = fit("wise", kind, defer=0.3)
    pickled = pickle.dumps(model)
    assert b"Knowing" not in pickled
    assert_allclose(pickle.loads(pickled).predict_proba(TEST), model.predict_proba(TEST))


def test_another_teacher_is_refused(hub):
    save(fit("wise", defer=0.3), "m")
    with pytest.raises(ValueError, match="fingerprint differs"):
        fit("wise", defer=0.3).set_params(teacher="other").predict(TEST)
    hub.teachers["wise"] = hub.teachers["other"]
    with pytest.raises(ValueError, match="fingerprint differs"):
        load("m").predict(TEST)


def test_a_teacher_of_ones_own_is_saved_only_without_deferring_and_can_be_given_back(tmp_path):
    model, path = fit(knowing(), defer=0.3), tmp_path / "m"
    deferring = model.predict_proba(TEST)
    with pytest.raises(TypeError, match=r"set_params\(defer=0\)"):
        save(model, path)
    save(model.set_params(defer=0), path)
    opened = load(path)
    assert opened.teacher is None
    assert_array_equal(opened.predict_proba(TEST), model.predict_proba(TEST))
    with pytest.raises(ValueError, match="your own object"):
        opened.set_params(defer=0.3).predict(TEST)
    with pytest.raises(ValueError, match="9 numbers, and earlier of 8"):
        opened.set_params(teacher=knowing(width=9)).predict(TEST)
    assert_allclose(opened.set_params(teacher=knowing()).predict_proba(TEST), deferring)


@pytest.fixture
def files(hub):
    names = np.array(["negative", "positive"])
    write_csv("books.csv", ["text", "label"], zip(BOOKS.X_train, names[BOOKS.y_train], strict=True))
    write_csv("kitchen.csv", ["text"], zip(KITCHEN.X_train))
    write_csv("test.csv", ["text", "label"], zip(TEST, names[TRUTH], strict=True))
    return hub


def test_the_commands_say_how_many_rows_the_teacher_answered(files):
    adapted = fastsda(
        "adapt books.csv kitchen.csv -o out.csv --model m --teacher wise --taught 300 --defer 30% --json"
    )
    assert adapted.json["taught"] == 300
    assert f"the teacher answered: {adapted.json['deferred']} of 600" in adapted.err
    assert set(files.teachers["wise"].asked.values()) == {1}

    saved, alone = (fastsda(f"evaluate m test.csv --json {more}").json for more in ("", "--defer 0"))
    assert (saved["deferred"], alone["deferred"]) == (pytest.approx(180, abs=40), 0)
    assert saved["accuracy"] > alone["accuracy"]
    assert "answered: 600 of 600" in fastsda("predict m test.csv --defer 1 --report page.html").err
    assert "600 texts to its teacher" in Path("page.html").read_text("utf-8")


def test_a_command_tells_once_of_a_stale_calibration(files):
    fastsda("adapt books.csv kitchen.csv --model m --teacher wise --taught 300")
    fastsda("calibrate m test.csv --model c --defer 0.2")
    assert fastsda("predict c test.csv -o out.csv --json").json["shares"] is not None
    stale = fastsda("predict c test.csv -o out.csv --json --defer 0.5")
    assert (stale.json["shares"], stale.err.count("calibrated with defer=0.2")) == (None, 1)
    assert "stale_calibration" in json.dumps(stale.json["diagnostics"])


def test_the_commands_refuse_to_defer_to_no_teacher(files):
    for option in ("--defer 0.3", "--taught 5"):
        assert "need a teacher" in fastsda(f"adapt books.csv kitchen.csv {option}", status=1).err
    fastsda("adapt books.csv kitchen.csv --model m")
    assert "needs a teacher" in fastsda("predict m test.csv --defer 0.3", status=1).err
    assert "from 0 to 1" in fastsda("predict m test.csv --defer 30", status=2).err


def test_a_teachers_revision_is_remembered(hub):
    hub.commit = "abc"
    save(fit("wise", defer=1), "m")
    load("m").predict(["qwzx"])
    assert hub.revisions[-1] == "abc"


@pytest.mark.parametrize("place", ["alice/models/wise", "alice/work/wise", "shelf/wise"])
@pytest.mark.parametrize("is_absolute", [True, False])
def test_a_teachers_folder_is_found_again_without_an_absolute_path(
    hub, monkeypatch, tmp_path, place, is_absolute
):
    def teacher_of(file):
        load(file).predict(["qwzx"])
        return hub.loaded[-1][0]

    def make_teacher(folder):
        folder.mkdir(parents=True)
        hub.teachers[str(folder)] = hub.teachers["wise"]
        return str(folder)

    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "alice"))
    folder, file = make_teacher(tmp_path / place), tmp_path / "alice" / "work" / "m"
    file.parent.mkdir(parents=True, exist_ok=True)
    hub.teachers[place] = hub.teachers["wise"]
    save(fit(folder if is_absolute else place, defer=1), file)
    assert str(tmp_path).encode() not in file.read_bytes()
    assert not is_absolute or b"alice" not in file.read_bytes()
    assert load(file).teacher == (folder if is_absolute else place)

    monkeypatch.chdir(folder)
    assert teacher_of(file) == folder
    save(load(file), tmp_path / "again")
    assert teacher_of(tmp_path / "again") == folder


def test_a_teacher_may_move_along_with_the_model(hub, tmp_path):
    for name in ("first", "second"):
        hub.teachers[str(tmp_path / name / "wise")] = hub.teachers["wise"]
    (tmp_path / "first" / "wise").mkdir(parents=True)
    save(fit(tmp_path / "first" / "wise", defer=1), "first/m")
    Path("first").rename("second")
    load("second/m").predict(["qwzx"])
    assert hub.loaded[-1][0] == str(tmp_path / "second" / "wise")
