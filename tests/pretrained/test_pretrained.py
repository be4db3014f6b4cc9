"""A real sentence-transformers model, end to end. These need PyTorch, and the hub or its cache."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastsda import TransferClassifier, load, save
from fastsda._pretrained.sentence_model import SentenceModel

pytestmark = pytest.mark.slow

E5 = "intfloat/e5-small-v2"


@pytest.fixture(scope="module")
def e5():
    try:
        return SentenceModel(E5, "cpu")
    except (ImportError, OSError) as error:
        if os.environ.get("FASTSDA_REQUIRE_TEACHER") == "1":
            raise
        pytest.skip(str(error))


def encode(embedder, texts):
    return embedder.encode(texts, None, lambda share: None)


def test_e5_gets_its_prefix_by_name_and_from_a_folder_of_any_name(e5, tmp_path):
    from sentence_transformers import SentenceTransformer

    plain = SentenceTransformer(E5, device="cpu")
    plain.save(str(tmp_path / "mine"))
    prefixed, bare = plain.encode(["query: A sturdy pan.", "A sturdy pan."])
    for embedder in (e5, SentenceModel(str(tmp_path / "mine"), "cpu")):
        found = encode(embedder, ["A sturdy pan."])[0]
        assert np.linalg.norm(found - prefixed) < 0.2 * np.linalg.norm(found - bare)
        assert_allclose(embedder.fingerprint, e5.fingerprint, atol=1e-5)


def test_a_long_text_loses_its_middle_and_keeps_its_end(e5):
    filler = "It is a pan with a lid. " * 500
    plain, middle, end = encode(e5, [filler * 2, f"{filler}Awful! {filler}", f"{filler * 2}Awful!"])
    assert_allclose(middle, plain, atol=1e-6)
    assert np.linalg.norm(end - plain) > 0.02


def test_an_embedding_does_not_depend_on_its_batch(e5):
    texts = ["Great.", "", "\ud800", "很好 🙂", "x" * 10**6, "A fine pan. " * 30, "Awful."]
    assert_allclose(encode(e5, texts), np.vstack([encode(e5, [text]) for text in texts]), atol=3e-3)


@pytest.mark.usefixtures("e5")
def test_a_missing_model_and_one_with_its_own_code_are_refused(tmp_path):
    with pytest.raises(OSError, match="missing does not exist"):
        SentenceModel(str(tmp_path / "missing"), "cpu")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(own))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(OSError, match="own code are refused"):
        SentenceModel(str(tmp_path), "cpu")
    assert not (tmp_path / "ran").exists()


@pytest.mark.usefixtures("e5")
def test_a_folder_with_a_module_of_its_own_is_refused(tmp_path):
    modules = [{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    with pytest.raises(OSError, match="own code are refused"):
        SentenceModel(str(tmp_path), "cpu")
    assert not (tmp_path / "ran").exists()


@pytest.mark.usefixtures("e5")
def test_real_reviews(real_data, tmp_path):
    books, kitchen = real_data("mtl16", domains=["books", "kitchen_housewares"]).values()
    untaught, model = (
        TransferClassifier(teacher=teacher, n_taught=300, random_state=0).fit(
            books.X_train, books.y_train, X_target=kitchen.X_train
        )
        for teacher in (None, E5)
    )
    test, path = (kitchen.X_test, kitchen.y_test), tmp_path / "model.fsda"
    assert model.diagnostics_ == []
    assert model.score(*test) > untaught.score(*test) + 0.02
    save(model, path)
    assert load(path).set_params(defer=0.3).score(*test) > model.score(*test) + 0.02

    program = (
        "import sys, fastsda; fastsda.load(sys.argv[1]).predict(['a']); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-P", "-c", program, path], check=True)


@pytest.mark.usefixtures("e5")
def test_a_cached_model_is_loaded_without_asking_the_hub(monkeypatch):
    asked = []
    monkeypatch.setattr("socket.socket.connect", lambda _, address: asked.append(address))
    monkeypatch.setattr("socket.getaddrinfo", lambda *address, **_: asked.append(address))
    assert len(SentenceModel(E5, "cpu").origin.revision) == 40
    assert asked == []


def test_the_common_words_are_whole_ones(e5):
    words = e5.whole_words()
    assert {"the", "sturdy"} <= set(words)
    assert 20_000 < len(words) == len(set(words))
    assert not {"ingly", "ization"} & set(words)


@pytest.mark.usefixtures("e5")
def test_a_model_without_a_padding_token():
    gpt = SentenceModel("distilbert/distilgpt2", "cpu")
    gpt._is_bfloat16 = False  # so that a batch is padded
    gpt._model.float()
    texts = ["Great.", "A pan that leaks from its handle."]
    assert_allclose(encode(gpt, texts)[0], encode(gpt, texts[:1])[0], rtol=1e-3, atol=1e-3)


@pytest.mark.usefixtures("e5")
def test_a_warm_cache_needs_no_pytorch(monkeypatch, tmp_path):
    monkeypatch.setenv("FASTSDA_CACHE", str(tmp_path))
    program = f"""if True:
        import sys, fastsda, fastsda._pretrained.vectors as vectors
        from fastsda.datasets import make_reviews
        vectors._COMMON_WORDS = 100
        books = make_reviews(100, domains=["books"], random_state=0)["books"]
        model = fastsda.TransferClassifier(vectors={E5!r}, random_state=0).fit(books.X_train, books.y_train)
        print("torch" in sys.modules, model.decision_function(books.X_test).sum())
    """
    cold, warm = (subprocess.check_output([sys.executable, "-P", "-c", program]).split() for _ in range(2))
    assert (cold[0], warm[0], cold[1]) == (b"True", b"False", warm[1])
