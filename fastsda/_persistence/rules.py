"""A small language for what a fitted part holds, and the check of a part against it.

Sizes have names, like the letters in `einsum`. The first attribute that has a size sets it, and all others
must agree. So `{"coef_": floats("scores", "inputs"), "intercept_": floats("scores")}` says that the two
arrays are equally long. A part that holds another says, with `child`, which of their sizes are the same.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from fastsda._input.parameters import is_integer

_MISSING = object()
_CELLS_AT_ONCE = 2**18

#: Takes an attribute's value, its name for an error, and the inspection of the part that holds it.
Rule: TypeAlias = Callable[[Any, str, "Inspection"], None]


class MisfitError(ValueError):
    """A part's state breaks a rule."""


class UnknownPartError(Exception):
    """A file names something that this release lacks."""


@dataclass(frozen=True)
class Part:
    #: Where its class is today: a module, and after a colon the class's name, if that is not the part's.
    home: str

    #: A rule for each attribute. A file keeps all of these, the private ones too.
    holds: Mapping[str, Rule] = field(default_factory=dict)

    #: For what no one attribute can say. It runs after the rules.
    relate: Callable[[Any, "Inspection"], None] | None = None

    @property
    def is_ours(self) -> bool:
        return self.home.startswith("fastsda.")


class Inspection:
    """The check of one part, which gathers the part's sizes."""

    def __init__(
        self,
        part: Any,
        where: str,
        parts: Mapping[str, Part],
        kind_of: Callable[[Any], str],
        max_scanned: float,
    ) -> None:
        """An array of floats with more than `max_scanned` values is not searched for NaN."""
        self.part = part
        self.where = where
        self.max_scanned = max_scanned
        self.sizes: dict[str, int] = {}
        self._parts = parts
        self._kind_of = kind_of
        self._witnesses: dict[str, str] = {}
        self._checked: set[str] = set()

    def run(self, *only: str) -> dict[str, int]:
        """Hold the part to its layout, and return its sizes. It must be of these kinds, if any are given."""
        kind = self._kind_of(self.part)
        expect(not only or kind in only, self.part, self.where, f"a {' or a '.join(only)}")
        expect(kind in self._parts, self.part, self.where, "an estimator or a part of one")
        layout = self._parts[kind]
        self.check({name: getattr(self.part, name, _MISSING) for name in layout.holds}, layout.holds)
        if layout.relate is not None:
            layout.relate(self.part, self)
        return self.sizes

    def check(self, values: Mapping[str, Any], rules: Mapping[str, Rule], prefix: str = "") -> None:
        for name, rule in rules.items():
            rule(values.get(prefix + name, _MISSING), f"{self.where}.{prefix}{name}", self)
            self._checked.add(prefix + name)

    def refuse_unchecked(self, names: Iterable[str]) -> None:
        """A value that no rule knows could change the answers."""
        for name in names:
            if name not in self._checked:
                raise UnknownPartError(f"{self.where}.{name}")

    def agree(self, name: str, size: int | None, witness: str | None = None) -> None:
        """Set a size, or hold it to its earlier value. None, an unknown size, agrees with anything."""
        witness = witness or self.where
        if size is None:
            return
        if size < 1:
            raise MisfitError(f"{witness} has no {name}")
        first = self._witnesses.setdefault(name, witness)
        if self.sizes.setdefault(name, int(size)) != size:
            raise MisfitError(f"{witness} has {size:,} {name}, and {first} has {self.sizes[name]:,}")

    def same(self, name: str, other: str) -> None:
        """Two names stand for one size."""
        self.agree(name, self.sizes.get(other), self._witnesses.get(other))
        self.agree(other, self.sizes.get(name), self._witnesses.get(name))

    def inside(self, part: Any, where: str) -> "Inspection":
        return Inspection(part, where, self._parts, self._kind_of, self.max_scanned)


def expect(is_met: object, value: Any, where: str, wanted: str) -> None:
    if not is_met:
        raise MisfitError(f"{where} is missing" if value is _MISSING else f"{where} should be {wanted}")


# Single values


def instance(*types: type) -> Rule:
    names = " or ".join(kind.__name__ for kind in types)
    return lambda value, where, _: expect(isinstance(value, types), value, where, f"of type {names}")


flag = instance(bool, np.bool_)


def one_of(*choices: str | None) -> Rule:
    def rule(value: Any, where: str, _: Inspection) -> None:
        expect(isinstance(value, str | None) and value in choices, value, where, f"among {choices!r:.80}")

    return rule


def number(value: Any, where: str, _: Inspection) -> None:
    expect(isinstance(value, Real) and math.isfinite(value), value, where, "a finite number")


def positive(value: Any, where: str, _: Inspection) -> None:
    expect(isinstance(value, Real) and 0 < float(value) < math.inf, value, where, "a positive number")


def count(size: str) -> Rule:
    """An integer that gives a size."""

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        expect(is_integer(value), value, where, "an integer")
        inspection.agree(size, value, where)

    return rule


# Arrays


def array(*sizes: str, kinds: str = "biufOU") -> Rule:
    """An array of this shape, whose dtype is of one of NumPy's `kinds`."""

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        shape = f"an array of shape ({', '.join(sizes)})"
        expect(isinstance(value, np.ndarray) and value.ndim == len(sizes), value, where, shape)
        expect(value.dtype.kind in kinds, value, where, f"of another dtype than {value.dtype}")
        for name, size in zip(sizes, value.shape, strict=True):
            inspection.agree(name, size, where)

    return rule


def floats(*sizes: str) -> Rule:
    """Finite numbers, in a precision that the kernels take."""

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        array(*sizes, kinds="f")(value, where, inspection)
        expect(value.itemsize in (4, 8), value, where, f"float32 or float64, not {value.dtype}")
        if value.size > inspection.max_scanned:
            return
        step = max(1, _CELLS_AT_ONCE * len(value) // value.size)
        is_finite = all(np.isfinite(value[top : top + step]).all() for top in range(0, len(value), step))
        expect(is_finite, value, where, "free of NaN and infinity")

    return rule


def indices(size: str, *, among: str) -> Rule:
    """Ascending positions along the size `among`, which an earlier rule has set."""

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        array(size, kinds="iu")(value, where, inspection)
        limit = inspection.sizes[among]
        is_sound = value[0] >= 0 and value[-1] < limit and (value[1:] > value[:-1]).all()
        expect(is_sound, value, where, f"ascending positions among the {limit:,} {among}")

    return rule


# Collections


def vocabulary(size: str) -> Rule:
    """A dict that gives each of its keys a number of its own, counting from 0."""

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        expect(isinstance(value, Mapping), value, where, "a dict")
        inspection.agree(size, len(value), where)
        numbers = np.array(list(value.values()))
        is_sound = numbers.dtype.kind in "iu" and np.array_equal(np.sort(numbers), np.arange(len(value)))
        expect(is_sound, value, where, f"numbered from 0 to {len(value) - 1:,}")

    return rule


def strings(size: str | None = None) -> Rule:
    """A list of texts, whose length may give a size."""

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        expect(isinstance(value, list) and set(map(type, value)) <= {str}, value, where, "a list of texts")
        if size is not None:
            inspection.agree(size, len(value), where)

    return rule


def items(size: str, rule_for: Callable[[int], Rule]) -> Rule:
    """A list, with a rule for each position."""

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        instance(list, tuple)(value, where, inspection)
        inspection.agree(size, len(value), where)
        for position, item in enumerate(value):
            rule_for(position)(item, f"{where}[{position}]", inspection)

    return rule


def child(*only: str, **same: str) -> Rule:
    """Another fitted part, of these classes or any. `outputs="terms"` says that its outputs are our terms."""

    def rule(value: Any, where: str, inspection: Inspection) -> None:
        sizes = inspection.inside(value, where).run(*only)
        for theirs, ours in same.items():
            inspection.agree(ours, sizes.get(theirs), where)

    return rule


# Rules made of rules


def unless(is_excused: Callable[[Any, Any], object], rule: Rule) -> Rule:
    """`is_excused` takes the value and the part that holds it."""

    def lenient_rule(value: Any, where: str, inspection: Inspection) -> None:
        if not is_excused(value, inspection.part):
            rule(value, where, inspection)

    return lenient_rule


def or_none(rule: Rule) -> Rule:
    return unless(lambda value, _: value is None, rule)


def or_number(rule: Rule) -> Rule:
    return unless(lambda value, _: isinstance(value, Real), rule)


def or_missing(rule: Rule, when: Callable[[Any], object] = lambda part: True) -> Rule:
    return unless(lambda value, part: value is _MISSING and when(part), rule)
