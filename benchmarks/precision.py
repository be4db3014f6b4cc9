"""What precision="fast" gains in its bare product, and what it costs in accuracy and loss.

Its whole fits are timed in msda.py, sda.py and large.py.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from harness import accuracies, all_rows, amazon4, main, mtl16, seconds
from sklearn.feature_extraction.text import CountVectorizer

from fastsda import MSDA, SDA
from fastsda._kernels import int8, quantization
from fastsda._kernels.cores import kernel_threads
from fastsda.datasets import Domain

PRECISIONS = ("full", "fast")
WIDTH = 5000


def product() -> None:
    """Bytes times packed 5,000 by 5,000 weights, to float32, best of 5."""
    import torch

    rng, n_threads = np.random.default_rng(0), kernel_threads(None)
    weights = rng.integers(-63, 64, (WIDTH, WIDTH), dtype=np.int8)
    floats, ones = weights.astype(np.float32), np.ones(WIDTH, np.float32)
    ours = int8.PackedWeights(floats, ones, n_threads=n_threads)
    theirs = torch.ops.onednn.qlinear_prepack(torch.from_numpy(weights.T.copy()), None)
    scales, zeros = torch.ones(WIDTH), torch.zeros(WIDTH, dtype=torch.int64)

    def rates(n_rows: int) -> Iterator[float]:
        x, out = rng.standard_normal((n_rows, WIDTH), np.float32), np.ones((n_rows, WIDTH), np.float32)
        codes = quantization.quantize_rows(x, n_threads=n_threads)[0]
        their_codes = torch.from_numpy(codes[:, :WIDTH].copy())
        arguments = their_codes, 1.0, 0, theirs, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        for run in (
            lambda: int8.product(codes, ours, out, n_threads=n_threads),
            lambda: torch.ops.onednn.qlinear_pointwise(*arguments),
            lambda: np.matmul(x, floats, out=out),
        ):
            yield 2e-9 * n_rows * WIDTH**2 / seconds(run, 5)

    for n_rows in (4096, 128):
        line = "{} rows, in billions of operations a second: ours {:.0f}, oneDNN {:.0f}, float32 BLAS {:.0f}"
        print(line.format(n_rows, *rates(n_rows)), flush=True)


def msda_on_amazon4() -> None:
    """Transfer accuracy of the input beside 5 layers."""
    _compare_msda(amazon4())


def msda_on_mtl16() -> None:
    """The same on four domains of mtl16, as 5,000 binary words and pairs. The test texts are unseen."""
    vectorizer = CountVectorizer(ngram_range=(1, 2), max_features=WIDTH, binary=True, dtype=np.float32)
    X = vectorizer.fit_transform([text for d in mtl16().values() for text in d.X_train + d.X_unlabeled])
    domains = {
        name: Domain(vectorizer.transform(d.X_train), d.y_train, vectorizer.transform(d.X_test), d.y_test)
        for name, d in mtl16().items()
    }
    _compare_msda(domains, X)


def _compare_msda(domains: Mapping[str, Domain], X: object = None) -> None:
    X = all_rows(domains) if X is None else X
    for rank in (256, None):
        for precision in PRECISIONS:
            model = MSDA(
                n_layers=5, rank=rank, precision=precision, output_layers=[*range(6)], random_state=0
            )
            print(f"Rank {rank}, {precision}: {accuracies(model.fit(X), domains)[1]:.2f}", flush=True)


def sda() -> None:
    """The loss and the transfer accuracy on amazon4, after 4 exact epochs with 1,000 units."""
    for precision in PRECISIONS:
        model = SDA(hidden_layer_sizes=(1000,), noise=0.6, max_epochs=4, precision=precision, random_state=0)
        transfer = accuracies(model.fit(all_rows(amazon4())))[1]
        print(f"{precision}: loss {model.loss_curves_[0][-1]:.2f}, accuracy {transfer:.2f}", flush=True)


if __name__ == "__main__":
    main(__doc__, product, msda_on_amazon4, msda_on_mtl16, sda)
