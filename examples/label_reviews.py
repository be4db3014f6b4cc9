"""Label kitchenware reviews, given only labelled book reviews; save the model and explain a prediction."""

from fastsda import TransferClassifier, load, save
from fastsda.datasets import make_reviews

# Generated, so that this runs anywhere. For your own files, use fastsda.datasets.read_reviews.
books, kitchen = make_reviews(1000, domains=["books", "kitchen"], n_unlabeled=1000, random_state=0).values()

plain = TransferClassifier(representation=None, random_state=0).fit(books.X_train, books.y_train)
adapted = TransferClassifier(random_state=0).fit(books.X_train, books.y_train, X_target=kitchen.X_unlabeled)
print(f"Without adaptation: {plain.score(kitchen.X_test, kitchen.y_test):.1%}")
print(f"With adaptation:    {adapted.score(kitchen.X_test, kitchen.y_test):.1%}")

save(adapted, "kitchen.fsda")
model, review = load("kitchen.fsda"), kitchen.X_test[0]
print(f"\n{review}\nPositive with probability {model.predict_proba([review])[0, 1]:.2f}")
for term, effect in model.explain([review], top=5)[0]:
    print(f"{effect:+.2f}  {term}")
