"""Claims about discounted values, proven on a whole cell from its corners.

A greatest value is convex in the weights, and a least value concave. Fixing the maximiser's picks as they are at the
cell's centre gives a concave bound from below, and fixing the minimiser's a convex bound from above. The difference of
two such bounds is concave, so it is at least 0 throughout the cell if it is at every corner.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

import numpy as np

from dautool.arrays import Floats, Ints, Mask
from dautool.certification.cells import Cell
from dautool.certification.claims import Claim
from dautool.certification.forms import EdgeForms
from dautool.certification.geometry import Condition, Form, Point, minus
from dautool.certification.strategies import Game
from dautool.graph.choices import ChoiceGraph
from dautool.model.numbers import Numbers
from dautool.values.precision import ROUNDING, BudgetSpent
from dautool.values.problem import HIGH, LOW, Aim

_BLOCK = 2_000_000


class Discounted:
    """See `claims.Values`."""

    def __init__(
        self,
        graph: ChoiceGraph,
        forms: EdgeForms,
        kind: Ints,
        probability: Numbers | None,
        discount: Fraction,
        tolerance: Fraction,
    ) -> None:
        self.graph, self.forms, self.tolerance = graph, forms, tolerance
        self._parts = graph, forms, kind, probability, discount
        self._games: dict[Aim, Game] = {}
        self._cell: Cell | None = None
        self._bounds: dict[Game, dict[int, _Bound]] = {}

    def game(self, aim: Aim) -> Game:
        if aim != LOW and self.graph.edges == self.graph.choices:
            aim = HIGH
        if aim not in self._games:
            self._games[aim] = Game(*self._parts, aim, np.ones(self.graph.choices, dtype=bool))
        return self._games[aim]

    def estimate(self, point: Point, aim: Aim) -> Floats:
        return self.game(aim).at(point).worth

    def holds(self, point: Point, claim: Claim, first: Ints, second: Ints) -> Mask:
        one, other = self.game(claim.first).at(point), self.game(claim.second).at(point)
        margin, error = self._margin(claim, point.floats[0])
        gap = one.worth[first] - other.worth[second] - margin
        if self.forms.vanish(point):
            return np.full(len(first), not claim.strict)
        truth = gap > 0
        for i in np.flatnonzero(np.abs(gap) <= one.error + other.error + error).tolist():
            exact = Fraction(0)  # a tie is the best guess where the budget runs out
            with suppress(BudgetSpent):
                exact = (
                    one.value(int(first[i]))
                    - other.value(int(second[i]))
                    - claim.margin(self.tolerance) * point.coordinates[0]
                )
            truth[i] = exact > 0 if claim.strict else exact >= 0
        return truth

    def proven(self, cell: Cell, claim: Claim, first: Ints, second: Ints) -> Mask:
        lower, upper = self._bound(cell, claim.first, 1), self._bound(cell, claim.second, -1)
        margin, slack = self._margin(claim, cell.floats[:, :1])
        proven = np.zeros(len(first), dtype=bool)
        blank = np.array([not self.tolerance and self.forms.vanish(corner) for corner in cell.corners])
        if claim.strict and not cell.omits(blank):
            return proven
        block = max(1, _BLOCK // len(cell.corners))
        for start in range(0, len(first), block):
            rows = np.arange(start, min(start + block, len(first)))
            for one, other in ((lower.tangent, upper.tangent), (lower, upper)):  # the first is a cheap filter
                if len(rows):
                    (low, low_error), (high, high_error) = one.at_corners(first[rows]), other.at_corners(second[rows])
                    gap, error = low - high - margin, low_error + high_error + slack
                    possible = (gap >= -error).all(axis=0)
                    rows, doubt = rows[possible], ~(gap > error)[:, possible]
            proven[rows] = True
            for i in np.flatnonzero(doubt[~blank].any(axis=0)).tolist():
                proven[rows[i]] = False
                with suppress(BudgetSpent):
                    pair = int(first[rows[i]]), int(second[rows[i]])
                    proven[rows[i]] = not self._failures(cell, claim, *pair, doubt[:, i])
        return proven

    def cuts(self, cell: Cell, claim: Claim, first: int, second: int) -> Iterator[Condition]:
        """If the claim is true at the worst corner, a better strategy makes it so: split where that one takes over.
        Otherwise split where the two values that fail there tie.
        """
        lower, upper = self._bound(cell, claim.first, 1), self._bound(cell, claim.second, -1)
        (margin, slack), pair = self._margin(claim, cell.floats[:, :1]), np.array([[first], [second]])
        (low, low_error), (high, high_error) = lower.at_corners(pair[0]), upper.at_corners(pair[1])
        gap, error = (low - high - margin)[:, 0], (low_error + high_error + slack)[:, 0]
        free, relation = (lower.tangent.free, upper.tangent.free), claim.relation

        def piece(games: tuple[Game, Game], point: Point) -> Form:
            constant, *terms = minus(_piece(games[0], point, first), _piece(games[1], point, second))
            return constant - claim.margin(self.tolerance), *terms

        worst: list[int] = []
        if (gap < -error).any():
            t = cell.floats[:, 0]
            worst = [int(np.argmin((gap + error) / np.where(t > 1e-9, t, 1)))]
        else:
            yield Condition.of(piece(free, cell.centre), relation)
            with suppress(BudgetSpent):
                worst = self._failures(cell, claim, first, second, gap <= error)
        for corner in (cell.corners[i] for i in worst):
            failing = piece((lower.game, upper.game), corner)
            if self.holds(corner, claim, pair[0], pair[1])[0]:
                yield Condition.of(minus(failing, piece(free, corner)), ">=")
            yield Condition.of(failing, relation)
            yield Condition.of(minus(failing, piece(free, cell.centre)), ">=")

    def _failures(self, cell: Cell, claim: Claim, first: int, second: int, doubt: Mask) -> list[int]:
        """Of the doubtful corners, some that stand in the way of the proof. None if it succeeds."""
        lower, upper = self._bound(cell, claim.first, 1), self._bound(cell, claim.second, -1)
        tied = np.zeros_like(doubt)
        for i in np.flatnonzero(doubt).tolist():
            corner = cell.corners[i]
            gap = (
                lower.exactly(corner, first)
                - upper.exactly(corner, second)
                - claim.margin(self.tolerance) * corner.coordinates[0]
            )
            if gap < 0:
                return [i]
            tied[i] = gap == 0
        return [] if not claim.strict or cell.omits(tied) else np.flatnonzero(tied).tolist()

    def _bound(self, cell: Cell, aim: Aim, sign: int) -> _Bound:
        if cell is not self._cell:
            self._cell, self._bounds = cell, {}
        if (game := self.game(aim)) not in self._bounds:
            tangent = _Tangent(cell, game)
            self._bounds[game] = {side: _Bound(tangent, side) for side in (1, -1)}
        return self._bounds[game][sign]

    def _margin(self, claim: Claim, t: Floats) -> tuple[Floats, Floats]:
        """By how much the first value must exceed the second, and the rounding error of that."""
        margin = float(claim.margin(self.tolerance)) * t
        return margin, 8 * ROUNDING * np.abs(margin)


class _Tangent:
    """A game's values if all picks stay as they are at a cell's centre. They are linear in the weights."""

    def __init__(self, cell: Cell, game: Game) -> None:
        self.cell, self.free = cell, game
        self.picks = game.at(cell.centre).choice.copy(), game.at(cell.centre).edge.copy()
        self._game = game.committed(*self.picks, 1).committed(*self.picks, -1)
        self._worth, self._error = _axes(self._game)
        self._forms: dict[int, Form] = {}

    def at_corners(self, choices: Ints) -> tuple[Floats, Floats]:
        """(corners, choices), and (corners, 1) for their errors."""
        return self.cell.floats @ self._worth[:, choices], (np.abs(self.cell.floats) @ self._error)[:, None]

    def exactly(self, corner: Point, choice: int) -> Fraction:
        if self._game.forms.vanish(corner):
            return Fraction(0)
        if choice not in self._forms:
            self._forms[choice] = self._game.at(self.cell.centre).form(choice)
        return sum((a * x for a, x in zip(self._forms[choice], corner.coordinates, strict=True)), Fraction(0))


class _Bound:
    """A game's values on one cell, from below (`sign` 1) or from above (-1). Its methods are as for `_Tangent`."""

    def __init__(self, tangent: _Tangent, sign: int) -> None:
        self.tangent, self.game = tangent, tangent.free.committed(*tangent.picks, sign)

    def at_corners(self, choices: Ints) -> tuple[Floats, Floats]:
        if self.game.linear:
            return self.tangent.at_corners(choices)
        worth, error = self._corners
        return worth[:, choices], error[:, None]

    def exactly(self, corner: Point, choice: int) -> Fraction:
        return self.tangent.exactly(corner, choice) if self.game.linear else self.game.at(corner).value(choice)

    @cached_property
    def _corners(self) -> tuple[Floats, Floats]:
        game, cell = self.game, self.tangent.cell
        value, error = game.estimates(cell.corners)
        return game.per_choice(game.per_edge(game.weights(cell.floats), value)), error


def _axes(game: Game) -> tuple[Floats, Floats]:
    """(1 + unknowns, choices): the coefficients of each value of a linear game; and the error of each row."""
    axes = np.eye(game.forms.size)
    value, error = game.solve(axes)
    return game.per_choice(game.per_edge(game.weights(axes), value)), 2 * error


def _piece(game: Game, point: Point, choice: int) -> Form:
    """The form that gives the choice's value at the point; rounded if it is too long, since any cut is sound."""
    solved = game.at(point)
    try:
        return solved.form(choice)
    except BudgetSpent:
        linear = game.committed(solved.choice, solved.edge, 1)
        return tuple(Fraction(f"{value:.6g}") for value in _axes(linear)[0][:, choice])
