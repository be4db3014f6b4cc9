"""The kernels say that they are safe without the GIL. `.ci/install free-threaded` runs these without it."""

import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run_python

from fastsda._kernels.texts import Texts
from fastsda._kernels.vocabulary import Vocabulary
from fastsda._text import ReviewVectorizer
from fastsda._text.alphabet import Alphabet
from fastsda._text.rules import RULES


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs a free-threaded Python")
def test_no_module_turns_the_gil_on():
    result = run_python("""
        import sys
        from fastsda import MSDA, SDA, Predictor, TransferClassifier
        from fastsda._kernels import arrow, builder, dual, int8, quantization, scoring, sgd
        print(sys._is_gil_enabled())
    """)
    assert result.stdout.strip() == "False", result.stderr


def test_threads_meet_new_characters_at_once():
    """The table of characters is all that a kernel changes in a fitted model."""
    texts = [f"{chr(code)}{chr(code + 1)} and {chr(code + 2)}" for code in range(0xC0, 0x580, 3)]
    fitted = ReviewVectorizer(min_df=1).fit(texts)
    expected = fitted.transform(texts).indices.tolist()
    unread = Alphabet(RULES[fitted.token_rules_])
    vocabulary, barrier = (
        Vocabulary(unread.normalizer, list(fitted.words_), fitted.terms_),
        threading.Barrier(4),
    )

    def columns(_):
        barrier.wait()
        return [column for text in texts for column in vocabulary.rows(Texts([text]), 1)[0].tolist()]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(columns, range(4))) == [expected] * 4
