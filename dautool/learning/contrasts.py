"""What differs between the two sides of each compared pair."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csgraph, csr_array

from dautool.arrays import Floats, Ints
from dautool.survey.answers import Answers

ROUNDING = 1e-13
"""Two numbers whose difference is this small beside them are taken as equal."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """The distinct pairs of items that were compared, and the answers for each side. A tie is half of each."""

    items: int
    first: Ints
    second: Ints
    wins: Floats
    """(pairs,): answers for `first`."""
    losses: Floats
    of_row: Ints
    """(rows,): the pair of each row of the answers."""
    share: Floats
    """(rows,): the share of each of a row's answers that goes to `first`."""

    @classmethod
    def of(cls, answers: Answers) -> Pairs:
        items, left, right = len(answers.items), answers.left, answers.right
        key = np.minimum(left, right) * items + np.maximum(left, right)
        if items**2 <= 8 * len(key):  # a table of all pairs is then quicker than sorting
            seen = np.bincount(key, minlength=items**2) > 0
            keys, of_row = np.flatnonzero(seen), (np.cumsum(seen) - 1)[key]
        else:
            keys, of_row = np.unique(key, return_inverse=True)
        share = np.where(left < right, answers.outcome, 1 - answers.outcome)
        empty = np.zeros(len(keys))
        return cls(items, keys // items, keys % items, empty, empty, of_row, share).recounted(answers.count)

    def __len__(self) -> int:
        return len(self.first)

    def recounted(self, count: Floats) -> Pairs:
        """The same pairs, with another count for each row of the answers."""
        return replace(self, wins=self.total(count * self.share), losses=self.total(count * (1 - self.share)))

    def total(self, by_row: Floats) -> Floats:
        return np.bincount(self.of_row, by_row, len(self)).astype(float)

    @cached_property
    def answered(self) -> Ints:
        return np.flatnonzero(self.wins + self.losses)

    @cached_property
    def anchor(self) -> Ints:
        """(items,): the first item of each item's group, which is all that a chain of comparisons links it to."""
        ends = self.first[self.answered], self.second[self.answered]
        links = csr_array((np.ones(len(self.answered)), ends), shape=(self.items, self.items))
        group = csgraph.connected_components(links, directed=False)[1]
        return np.unique(group, return_index=True)[1][group]

    def relative(self, table: Floats) -> Floats:
        """Each item's row, less its anchor's. That keeps every difference, and spares sums a large common part."""
        return difference(table, table[self.anchor])

    def typical(self, column: Floats) -> float:
        """The median size of a pair's difference in an item's number, over the pairs with one; or else 0."""
        gaps = np.abs(difference(column[self.first[self.answered]], column[self.second[self.answered]]))
        return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0


def difference(left: Floats, right: Floats) -> Floats:
    """`left - right`, but 0 where only rounding sets the two apart."""
    gap = left - right
    gap[np.abs(gap) <= ROUNDING * np.abs(left)] = 0
    return gap


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The matrix X whose row for a pair is `rows[first] - rows[second]`.

    X is never formed: n items can have n²/2 pairs, and every product is cheaper by way of the items.
    """

    incidence: csr_array
    """(pairs, items): 1 at `first` and −1 at `second`."""
    rows: Floats
    """(items, parameters)"""

    @classmethod
    def of(cls, pairs: Pairs, rows: Floats) -> Contrasts:
        size = len(pairs)
        columns = np.column_stack([pairs.first, pairs.second]).ravel()
        parts = np.tile([1.0, -1.0], size), columns, 2 * np.arange(size + 1)
        incidence = csr_array(parts, shape=(size, pairs.items))
        if size <= pairs.items:  # few pairs, as when each question shows two new items
            return cls(csr_array((np.ones(size), np.arange(size), np.arange(size + 1)), (size, size)), incidence @ rows)
        return cls(incidence, rows)

    def times(self, point: Floats) -> Floats:
        """Xz"""
        return np.asarray(self.incidence @ (self.rows @ point))

    def summed(self, by_pair: Floats) -> Floats:
        """Xᵀy"""
        return np.asarray((self.incidence.T @ by_pair) @ self.rows)

    def gram(self, by_pair: Floats) -> Floats:
        """Xᵀ diag(y) X"""
        laplacian = self.incidence.T @ self.incidence.multiply(by_pair[:, None])
        dense = laplacian.nnz > 0.1 * len(self.rows) ** 2
        return np.asarray(self.rows.T @ ((laplacian.toarray() if dense else laplacian) @ self.rows))
