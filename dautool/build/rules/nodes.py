"""Expressions whose names and types are resolved.

They are evaluated over many states in columnar.py, in one state in scalar.py, and over ranges in intervals.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from dautool.arrays import Ints
from dautool.build.rules.ratios import Ratios
from dautool.source import Span

Exact = int | Fraction
"""A number. A truth is a `bool`, and a member of an enumeration is a whole number."""


@dataclass(frozen=True, eq=False)
class Literal:
    value: Exact

    @cached_property
    def ratios(self) -> Ratios:
        return Ratios.of([self.value])


@dataclass(frozen=True, eq=False)
class Column:
    """A variable's code or a label. No value is larger in size than `largest`."""

    index: int
    boolean: bool
    largest: int


@dataclass(frozen=True, eq=False)
class Shared:
    """A node with several uses, which is evaluated once."""

    inner: Node


@dataclass(frozen=True, eq=False)
class Chain:
    """Operands joined from the left by `+ - * / %`, `min` or `max`."""

    operators: tuple[str, ...]
    operands: tuple[Node, ...]
    span: Span


@dataclass(frozen=True, eq=False)
class Compare:
    """Two numbers, or two truths."""

    relation: str
    left: Node
    right: Node


@dataclass(frozen=True, eq=False)
class Not:
    operand: Node


@dataclass(frozen=True, eq=False)
class Junction:
    """`|` if `decisive` is true, or else `&`. Evaluation stops at the first operand with the decisive value."""

    decisive: bool
    operands: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Choice:
    condition: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True, eq=False)
class Array:
    """A nested array, level by level. Item p of level d has the items `levels[d][p]:levels[d][p + 1]` of the next."""

    name: str
    levels: tuple[Ints, ...]
    leaves: Sequence[Exact]

    @classmethod
    def flat(cls, name: str, leaves: Sequence[Exact]) -> Array:
        return cls(name, (np.array([0, len(leaves)]),), leaves)

    @property
    def boolean(self) -> bool:
        return isinstance(self.leaves[0], bool)

    @cached_property
    def ratios(self) -> Ratios:
        return Ratios.of(self.leaves)


@dataclass(frozen=True, eq=False)
class Element:
    array: Array
    indices: tuple[Node, ...]
    span: Span


Node = Literal | Column | Shared | Chain | Compare | Not | Junction | Choice | Element


def simplest(value: Exact) -> Exact:
    """A whole number as an `int`, whose arithmetic is far quicker."""
    return value.numerator if isinstance(value, Fraction) and value.denominator == 1 else value
