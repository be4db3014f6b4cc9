"""Documents shown with the terms that decided their labels."""

from typing import NamedTuple

from fastsda._files import Documents, Label
from fastsda._model import Server, judge

_TERMS_OF_A_TEXT = 5
_NEGLIGIBLE = 0.1  # of the largest effect


class Example(NamedTuple):
    """A term's effect is positive if it speaks for `label`. `text` is None for a row of counts."""

    text: str | None
    label: Label
    confidence: float
    terms: list[tuple[str, float]]


def explained(model: Server, X: Documents) -> list[Example]:
    fitted, scored = judge(model, X)
    decisions, probabilities = fitted.favourites(scored), fitted.probabilities(scored.scores)
    classes, examples = model.classes_.tolist(), []
    for row, terms in enumerate(model.explain(X, top=_TERMS_OF_A_TEXT)):
        chosen = decisions[row]
        # Of two classes, `explain` favours the second.
        sign = -1 if len(classes) == 2 and chosen == 0 and not fitted.is_multilabel else 1
        text = X[row] if isinstance(X, list) and isinstance(X[row], str) else None
        least = _NEGLIGIBLE * max((abs(effect) for _, effect in terms), default=0)
        effects = [(term, sign * effect) for term, effect in terms if abs(effect) > least]
        examples.append(Example(text, classes[chosen], float(probabilities[row, chosen]), effects))
    return examples
