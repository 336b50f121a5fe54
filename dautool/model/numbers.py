"""Arrays of exact rationals that cost little more than arrays of floats."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache, cached_property

import numpy as np

from dautool import limits
from dautool.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Numbers:
    """Element i is entry `index[i]` of a table. The table's exact values are made only when they are asked for.

    INVARIANT: `nearest[k]` is `entry(k)` correctly rounded, so floats that differ order their exact values. Two
    entries may be equal. An entry that is +∞, the neutral weight under `min`, has no exact value.
    """

    index: Ints
    nearest: Floats
    entry: Callable[[int], Fraction]

    @classmethod
    def of(cls, table: Sequence[str | Fraction | None], index: Ints | None = None) -> Numbers:
        """From a table of exact values or decimals' texts, with `None` for +∞. Without an index, the table itself."""
        nearest = np.array([np.inf if value is None else float(value) for value in table], dtype=float)
        return cls(np.arange(len(table)) if index is None else index, nearest, _Table(table))

    @classmethod
    def of_floats(cls, floats: Floats) -> Numbers:
        """Floats, taken as exact."""
        return cls(np.arange(len(floats)), floats, _Table(floats))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, i: int) -> Fraction:
        return self.entry(int(self.index[i]))

    @cached_property
    def floats(self) -> Floats:
        return self.nearest[self.index]

    def take(self, elements: Ints) -> Numbers:
        return Numbers(self.index[elements], self.nearest, self.entry)

    def inserted(self, before: Ints, value: Fraction | None) -> Numbers:
        """With `value` put in before each of the given positions."""
        if not len(before):
            return self
        size = len(self.nearest)
        nearest = np.append(self.nearest, np.inf if value is None else float(value))
        return Numbers(np.insert(self.index, before, size), nearest, _Joined(self.entry, size, _Table([value])))


@dataclass(frozen=True)
class _Joined:
    first: Callable[[int], Fraction]
    size: int
    second: Callable[[int], Fraction]

    def __call__(self, k: int) -> Fraction:
        return self.first(k) if k < self.size else self.second(k - self.size)


@dataclass(frozen=True)
class _Table:
    values: Sequence[str | Fraction | None] | Floats

    def __call__(self, k: int) -> Fraction:
        value = self.values[k]
        if value is None:
            raise OverflowError("+∞ has no exact value")
        return Fraction(value)


def rounded(estimate: float) -> Fraction:
    """A learned estimate as the exact number that is checked: nine significant digits."""
    return Fraction(f"{estimate:.9g}")


@cache
def _decimal_places(denominator: int) -> int | None:
    places = denominator.bit_length()
    return None if 10**places % denominator else places


def number_text(value: Fraction) -> str:
    """The exact value in the language's syntax: a decimal where one is exact, or else a quotient.

    It is a quotient too if only that is short enough to be read again.
    """
    top, bottom = value.numerator, value.denominator
    if bottom == 1:
        return str(top)
    if (places := _decimal_places(bottom)) is not None:
        digits = Decimal(f"{Decimal(top * 10**places // bottom)}e-{places}")
        if len(text := f"{digits:f}".rstrip("0")) <= limits.DIGITS or bottom >= 10**limits.DIGITS:
            return text
    return f"{Decimal(top)}/{Decimal(bottom)}"  # `str` refuses an integer of more than 4,300 digits
