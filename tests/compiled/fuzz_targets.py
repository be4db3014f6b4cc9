"""What the coverage-guided fuzzer feeds to the kernels that read users' bytes. `.ci/sanitize` runs it.

The first byte of an input chooses the target. Besides the sanitizers, the Python rules check each result.
"""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.testing import assert_array_equal

from fastsda._kernels.arrow import read_column
from fastsda._kernels.scoring import ScoreTable
from fastsda._kernels.texts import Texts
from fastsda._text import ReviewVectorizer
from fastsda._text.rules import LATEST_RULES, RULES

#: From these the fuzzer starts.
SEEDS = [
    b"\0Don't BUY it! I cannot say :-) <3\nnot good, no use; never again?\nnot good, no use; never again",
    b"\0<p class='a'>fine<br />good &amp; &#x41;&#66; &eacute;</p><!-- no --><script>x</script>",
    "\0Très déçu, Straße KIRIK İYİ\n很好用。 좋은 제품 बहुत अच्छा जيد؟ 👍\nTre\u0300s don’t".encode(),
    b"\0broken \xff\xc3 \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82",
    *(bytes([1, layout, 0, 4, 0, 0, 0, 0, 3, 0, 0, 0]) for layout in range(4)),
]

_STRINGS = ["short", None, "", "a text that is too long to lie in its view", "déçu 好"]
_COLUMNS = [
    *(pa.array(_STRINGS, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    pa.array(_STRINGS).dictionary_encode(),
]


def read_texts(data):
    """Lines of any bytes give the same vocabulary, rows and scores as Arrow strings and as Python's."""
    lines = [b"plain words", *data.split(b"\n")]
    strings = [line.decode(errors="replace") for line in lines]
    column = read_column(pa.array(lines, pa.binary()).view(pa.string()))
    vectorizer, other = (ReviewVectorizer(min_df=1 + len(data) % 2, n_threads=1) for _ in range(2))
    vectorizer._fit(column)
    other._fit(Texts(strings))
    assert vectorizer.words_ == other.words_
    assert_array_equal(vectorizer.terms_, other.terms_)

    vocabulary, words = vectorizer.compiled().kernel, list(vectorizer.words_)
    for text in strings:
        tokens = [token if token in vectorizer.words_ else "" for token in RULES[LATEST_RULES].tokenize(text)]
        assert [words[number] for _, _, number, _, _ in vocabulary.locate(text)] == tokens, ascii(text)

    ones = np.ones(len(vectorizer.terms_), np.float32)
    table = ScoreTable(ones[:, None], ones, ones.astype(np.uint8), 1, np.zeros(1), np.zeros(1))
    n_terms = np.diff(vocabulary.rows(Texts(strings), 1)[1])
    assert np.allclose(table.score(vocabulary, column, 1)[0][:, 0], n_terms / np.sqrt(1 + n_terms))


def read_damaged_column(data):
    """A column whose offsets, views or indices were overwritten is read within its buffers, or refused."""
    if len(data) < 3:
        return
    column, start, place = _COLUMNS[data[0] % len(_COLUMNS)], data[1] % len(_STRINGS), data[2]
    buffers = [pa.py_buffer(bytearray(buffer)) for buffer in column.buffers()]
    if pa.types.is_dictionary(column.type):
        copy = pa.DictionaryArray.from_buffers(column.type, len(column), buffers, column.dictionary)
    else:
        copy = pa.Array.from_buffers(column.type, len(column), buffers)
    numbers = np.frombuffer(buffers[1], np.uint8)
    if column.type in (pa.string(), pa.large_string()):  # the last offset is the producer's word
        numbers = numbers[: len(numbers) // (len(column) + 1) * len(column)]
    damaged = numbers[place % len(numbers) :][: len(data) - 3]
    damaged[:] = np.frombuffer(data, np.uint8)[3:][: len(damaged)]
    with suppress(ValueError):
        assert len(list(read_column(copy[start:]))) == len(column) - start


def try_input(data):
    if data:
        [read_texts, read_damaged_column][data[0] % 2](data[1:])


if __name__ == "__main__":
    import atheris

    corpus = Path(sys.argv[1])
    for number, seed in enumerate(SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    atheris.Setup(sys.argv, try_input)
    atheris.Fuzz()
