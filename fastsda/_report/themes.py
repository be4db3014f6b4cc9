"""What the texts of the followed class are about, and where each theme is unusually common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsda._files import Batch, Label
from fastsda._kernels.texts import Texts
from fastsda._report.groups import Breakdowns, Key, name_of
from fastsda._report.wording import complaint_among
from fastsda._utils.reservoir import Reservoir

_MAX_TEXTS, _MAX_CHARACTERS = 10_000, 1000
_MAX_THEMES, _MIN_TEXTS_A_THEME = 8, 25

_CHANCE = 0.05  # that any theme is wrongly called common in a group, and that any is wrongly called rising
_MIN_RATIO = 1.5  # of a theme's share to its share elsewhere, for it to be worth a word


class Rise(NamedTuple):
    since: str
    before: float
    after: float


class ThemeFindings(NamedTuple):
    phrases: list[str]
    examples: list[str]
    share: float

    #: The groups in which it is unusually common, the plainest first, each with its share there.
    common_in: list[tuple[str, float]]
    rise: Rise | None


class Themes(NamedTuple):
    members: list[ThemeFindings]

    #: How many texts were read.
    n_texts: int


class ThemeCollector:
    """Keeps a random sample of the texts, with their labels and groups."""

    def __init__(self, classes: list[Label], n_threads: int | None) -> None:
        self._classes = classes
        self._n_threads = n_threads

        # If the class to follow is known already, no room goes to the others.
        complaint = complaint_among(classes)
        self._wanted = slice(None) if complaint is None else [classes.index(complaint)]
        self._sample = Reservoir(2 * _MAX_TEXTS if complaint is None else _MAX_TEXTS, seed=0)

    def add(
        self,
        batch: Batch,
        decisions: np.ndarray,
        keys: Sequence[Key] = ((),),
        places: np.ndarray | None = None,
    ) -> None:
        rows = np.flatnonzero(decisions[:, self._wanted].any(axis=1))

        def kept(k: int) -> tuple[str, list[int], Key]:
            row = int(rows[k])
            key = keys[0 if places is None else places[row]]
            return batch.document(row)[:_MAX_CHARACTERS], decisions[row].nonzero()[0].tolist(), key

        self._sample.add_lazily(len(rows), kept)

    def themes(self, label: Label, breakdowns: Breakdowns | None) -> Themes | None:
        """None if the class has too few different texts."""
        position = self._classes.index(label)
        rows = [(text, key) for text, given, key in self._sample.sample() if position in given]
        n_themes = min(_MAX_THEMES, len({text for text, _ in rows}) // _MIN_TEXTS_A_THEME)
        if n_themes < 2:
            return None
        from fastsda._themes import find_themes  # only now is scikit-learn needed

        themes = find_themes(Texts(text for text, _ in rows), n_themes, self._n_threads)
        is_member = np.zeros((len(rows), len(themes)), bool)
        for number, theme in enumerate(themes):
            is_member[theme.rows, number] = True

        # Copies of one text are no evidence.
        distinct = list({row: number for number, row in enumerate(rows)}.values())
        keys, is_member = [rows[number][1] for number in distinct], is_member[distinct]
        has_periods = breakdowns is not None and breakdowns.periods is not None
        groups = [name_of(key[:-1] if has_periods else key) for key in keys]
        periods = [key[-1] if has_periods else None for key in keys]
        found = zip(themes, _common_in(groups, is_member), _rises(periods, is_member), strict=True)
        members = [
            ThemeFindings(theme.phrases, theme.examples, len(theme.rows) / len(rows), common_in, rise)
            for theme, common_in, rise in found
        ]
        return Themes(members, len(rows)) if members else None


def _common_in(groups: list[str | None], is_member: np.ndarray) -> list[list[tuple[str, float]]]:
    names, counts, sizes = _counted(groups, is_member)
    chances = _chances(counts, sizes, counts.sum(axis=0), sizes.sum())
    return [
        [(names[k], counts[k, number] / sizes[k]) for k in np.argsort(own)[: np.sum(own < 1)]]
        for number, own in enumerate(chances.T)
    ]


def _rises(periods: list[str | None], is_member: np.ndarray) -> list[Rise | None]:
    """Each theme's plainest rise that lasts to the end."""
    names, counts, sizes = _counted(periods, is_member)
    totals, n_texts = counts.sum(axis=0), sizes.sum()
    since, n_since = (np.cumsum(each[::-1], axis=0)[::-1] for each in (counts, sizes))
    rises: list[Rise | None] = [None] * len(totals)
    for number, own in enumerate(_chances(since, n_since, totals, n_texts).T):
        if own.min(initial=1) < 1:
            k = int(own.argmin())
            before = (totals[number] - since[k, number]) / (n_texts - n_since[k])
            rises[number] = Rise(names[k], before, since[k, number] / n_since[k])
    return rises


def _counted(values: list[str | None], is_member: np.ndarray) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The values in order, each one's texts of each theme, and all its texts."""
    names = sorted({value for value in values if value is not None})
    numbers = {name: number for number, name in enumerate(names)}
    rows = [row for row, value in enumerate(values) if value is not None]
    places = np.array([numbers[value] for value in values if value is not None], int)
    counts = np.zeros((len(names), is_member.shape[1]), int)
    np.add.at(counts, places, is_member[rows])
    return names, counts, np.bincount(places, minlength=len(names))


def _chances(counts: np.ndarray, sizes: np.ndarray, totals: np.ndarray, n_texts: int) -> np.ndarray:
    """By Fisher's exact test, that of so high a count. It is 1 wherever that is no finding."""
    from scipy.stats import hypergeom

    sizes = sizes[:, None]
    is_large = counts * (n_texts - sizes) > _MIN_RATIO * (totals - counts) * sizes
    rows, columns = np.nonzero(is_large & (counts > 2))
    chances = np.ones(counts.shape)
    chances[rows, columns] = hypergeom.sf(counts[rows, columns] - 1, n_texts, totals[columns], sizes[rows, 0])
    return np.where(chances * counts.size < _CHANCE, chances, 1)
