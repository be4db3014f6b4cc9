"""Loading a named model. A stand-in takes the place of sentence-transformers, so these need no PyTorch."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from fastsda import TransferClassifier
from fastsda._pretrained.sentence_model import SentenceModel
from fastsda.datasets import make_reviews

BOOKS = make_reviews(100, domains=["books"], random_state=0)["books"]
COMMIT = "0123456789" * 4


class StandIn:
    tokenizer = None
    default_prompt_name = None

    def __init__(self, modalities=("text",)):
        self.modalities, self.prompts, self.asked = list(modalities), {}, []

    def float(self):
        return self

    def encode(self, texts, **options):
        self.asked += texts
        return np.array([[len(text), sum(text.encode()) % 7] for text in texts], np.float32)


def install(monkeypatch, model):
    """Returns the options with which each load is made."""
    loads = []

    def load(name, **options):
        loads.append(options)
        return model

    library = SimpleNamespace(SentenceTransformer=load, __version__="6.0")
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    return loads


def test_a_pinned_revision_that_is_cached_is_loaded_without_asking_the_hub(monkeypatch, tmp_path):
    pytest.importorskip("huggingface_hub")
    snapshot = tmp_path / "models--maker--model" / "snapshots" / COMMIT  # and no refs/main
    snapshot.mkdir(parents=True)
    (snapshot / "modules.json").write_text("[]")
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path))
    loads = install(monkeypatch, StandIn())
    assert SentenceModel("maker/model", "cpu", COMMIT).origin.revision == COMMIT
    SentenceModel("maker/model", "cpu", COMMIT[::-1])
    found = [(options["revision"], options.get("local_files_only")) for options in loads]
    assert found == [(COMMIT, True), (COMMIT[::-1], None)]


@pytest.mark.parametrize("role", ["teacher", "vectors"])
@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("modalities", [["text", "image"], ["text", ("audio", "text"), "message"]])
def test_a_multimodal_model_is_refused_before_it_sees_a_text(
    monkeypatch, tmp_path, role, is_named, modalities
):
    monkeypatch.setenv("FASTSDA_CACHE", str(tmp_path / "cache"))
    install(monkeypatch, model := StandIn(modalities))
    classifier = TransferClassifier(**{role: str(tmp_path) if is_named else model})
    with pytest.raises(ValueError, match=r"is multimodal \((image|audio)\).*texts only"):
        classifier.fit(BOOKS.X_train, BOOKS.y_train, X_target=BOOKS.X_test)
    assert model.asked == []


def test_a_model_that_takes_messages_is_one_of_texts(monkeypatch, tmp_path):
    install(monkeypatch, StandIn(["text", "message"]))
    assert SentenceModel(str(tmp_path), "cpu").fingerprint.shape == (2,)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_embedding_words_shows_progress_on_a_terminal_unasked(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr("fastsda._utils.progress._PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    TransferClassifier(vectors=StandIn(), random_state=0).fit(BOOKS.X_train, BOOKS.y_train)
    assert ("vectors, " in capsys.readouterr().err) == is_terminal
