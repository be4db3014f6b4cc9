"""Choose the noise without any label from the target, by reverse validation."""

from fastsda import TransferClassifier
from fastsda.datasets import make_reviews
from fastsda.evaluation import reverse_validation_score

books, kitchen = make_reviews(500, domains=["books", "kitchen"], n_unlabeled=500, random_state=0).values()

scores = {}
for noise in (0.5, 0.9):
    model = TransferClassifier(random_state=0).set_params(representation__noise=noise)
    scores[noise] = reverse_validation_score(
        model, books.X_train, books.y_train, X_target=kitchen.X_unlabeled
    )
    print(f"Noise {noise}: {scores[noise]:.1%}")
print("Chosen:", max(scores, key=scores.get))
