"""The papers' protocol: learn features on all domains, train an SVM on each, and test it on the others."""

from sklearn.feature_extraction.text import CountVectorizer

from fastsda import MSDA, SDA
from fastsda.datasets import make_reviews
from fastsda.evaluation import transfer_matrix
from fastsda.metrics import transfer_ratio

domains = make_reviews(500, n_unlabeled=1000, random_state=0)  # or fetch_mtl16(), for real reviews
representations = {
    "Raw": None,
    "mSDA": MSDA(noise=0.5),
    "SDA": SDA(hidden_layer_sizes=(200,), noise=0.5, random_state=0),
}
words = CountVectorizer(binary=True, max_features=2000)
matrices = {
    name: transfer_matrix(domains, model, vectorizer=words) for name, model in representations.items()
}
for name, matrix in matrices.items():
    ratio = transfer_ratio(matrix.errors, matrices["Raw"].errors)
    print(f"{name:5} mean transfer error {matrix.mean_transfer_error:.1%}, transfer ratio {ratio:.2f}")
