"""The admissible values and beliefs as pysmt formulas over the reals, decided by z3.

The symbol `V_n_s` is the partner's optimal value of state s under policy n, and `P_s_a_b_t` is an entry of the belief.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np
from pysmt.environment import Environment
from pysmt.exceptions import SolverReturnedUnknownResultError
from pysmt.logics import QF_LRA, QF_NRA
from pysmt.smtlib.printers import to_smtlib
from pysmt.solvers.z3 import Z3Solver

from dautool.arrays import Floats
from dautool.belief.game import Game, Observations
from dautool.belief.gaps import impossible
from dautool.belief.polytopes import Demand, Piece
from dautool.belief.prior import Prior
from dautool.deadline import Unfinished

Term = Any
Row = tuple[int, int, int]


def rational(number: float) -> Fraction:
    """The simple fraction that a float stands for, such as 1/3, or else its first 15 digits."""
    simple = Fraction(number).limit_denominator(1000)
    return simple if abs(simple - number) <= 1e-15 * abs(number) else Fraction(f"{number:.15g}")


class Formula:
    """A conjunction about some observations, which starts empty.

    With `values` (S,), the values are those numbers and not symbols, and may be off by the tolerance.
    """

    def __init__(
        self, game: Game, observations: Observations, prior: Prior, tolerance: float, values: Floats | None = None
    ) -> None:
        self.game, self.observations, self.prior, self.tolerance = game, observations, prior, tolerance
        self._environment = Environment()
        self._make = self._environment.formula_manager
        self._slack = 0.0 if values is None else tolerance
        self._parts: list[Term] = []
        self._linear = True
        self._symbols: dict[str, Term] = {}
        self._extremes: dict[object, Term] = {}
        self._entries: dict[tuple[int, ...], Term] = {}
        self._values = [
            [self._symbol("V", n, s) if values is None else self._number(values[s]) for s in range(game.states)]
            for n in range(len(observations))
        ]

    def of_values(self) -> Formula:
        """Say that the values are admissible. This is linear, and exact if the observations are independent.

        Each row gets a return between the least and the greatest that the prior allows. Where two policies share a row
        it is only necessary: the row's two returns differ by γ times some mean of the differences of the values.
        """
        make, returns = self._make, []
        for n in range(len(self.observations)):
            returns.append({row: self._bounded_return(n, row) for row in self._rows(n)})
            self._meet_gaps(n, returns[n])
        for first, second in combinations(range(len(returns)), 2):
            apart = [make.Minus(*pair) for pair in zip(self._values[first], self._values[second], strict=True)]
            for row in sorted(returns[first].keys() & returns[second].keys()):
                change = make.Minus(returns[first][row], returns[second][row])
                ahead = [self._sum([(self.game.discount, apart[t])]) for t in np.flatnonzero(self.prior.high[row])]
                self._parts += [make.Or(make.LE(end, change) for end in ahead)]
                self._parts += [make.Or(make.LE(change, end) for end in ahead)]
        return self

    def of_beliefs(self) -> Formula:
        """Say that one belief has the values and the observed gaps. This is linear only if the values are numbers."""
        self._linear = self._slack > 0
        for n in range(len(self.observations)):
            self._meet_gaps(n, {row: self._believed_return(n, row) for row in self._rows(n)})
        return self

    def _rows(self, n: int) -> list[Row]:
        used = self.game.rows & (self.observations.policies[n] > 0)[..., None]
        return [(s, a, b) for s, a, b in np.argwhere(used).tolist()]

    def _meet_gaps(self, n: int, returns: dict[Row, Term]) -> None:
        make, values, observation = self._make, self._values[n], self.observations.take([n])
        demand = Demand(self.game, observation, self.prior, self.tolerance)
        self._parts.append(make.Bool(not impossible(self.game, observation).any()))
        for s, value in enumerate(values):
            best = []
            for b in np.flatnonzero(self.game.partner_can[s]).tolist():
                q = self._sum((share, returns[s, a, b]) for a, share in enumerate(demand.policy[s]) if share)
                gap = make.Minus(q, value)
                self._parts.append(make.LE(gap, self._number(demand.high[s, b] or self._slack)))
                if np.isfinite(demand.low[s, b]):
                    self._parts.append(make.GE(gap, self._number(demand.low[s, b])))
                if demand.may_be_best[s, b]:
                    best.append(make.GE(gap, self._number(-self._slack)))
            self._parts.append(make.Or(best))
        for terms, bound, strict in zip(
            self.prior.value_terms, self.prior.value_bounds, self.prior.strict, strict=True
        ):
            total = self._sum(zip(terms, values, strict=True))
            met = (
                make.LT(total, self._number(bound)) if strict else make.LE(total, self._number(bound + self.tolerance))
            )
            self._parts.append(met)

    def _outcome(self, n: int, reward: float, target: int) -> Term:
        """W."""
        return self._sum([(self.game.discount, self._values[n][target])], reward)

    def _floor_return(self, n: int, row: Row) -> Term:
        floor, rewards = self.prior.floor[row], self.game.reward[row]
        return self._sum((floor[t], self._outcome(n, rewards[t], t)) for t in np.flatnonzero(floor).tolist())

    def _bounded_return(self, n: int, row: Row) -> Term:
        make, base = self._make, self._floor_return(n, row)
        if not self.prior.free[row].any():
            return base
        above = self._symbol("return", n, *row)
        self._parts += [make.LE(self._least(n, row, 1), above), make.LE(self._least(n, row, -1), self._negated(above))]
        return make.Plus(base, above)

    def _least(self, n: int, row: Row, sign: int) -> Term:
        """A term that can be as low as the least value of sign·W over the row's spare probability, and no lower."""
        make, prior = self._make, self.prior
        targets, spare = np.flatnonzero(prior.free[row]).tolist(), float(prior.spare[row][0])
        rewards, room = self.game.reward[row][targets], prior.room[row][targets]
        first = rewards[0]
        outcomes = [
            self._sum([(sign, self._outcome(n, reward - first, t))]) for reward, t in zip(rewards, targets, strict=True)
        ]
        capped = prior.capped[row].any()
        # Rows that differ only by a constant reward share their extreme, so plain rewards need just two.
        key = (n, sign, tuple(targets), (rewards - first).tobytes(), row if capped else None)
        if key not in self._extremes:
            level = self._extremes[key] = self._symbol("level", len(self._extremes))
            self._parts.append(make.Or(make.Equals(level, outcome) for outcome in outcomes))
        level = self._extremes[key]
        poured = self._sum([(spare, level)], sign * first * spare)
        if not capped:
            return poured
        # The targets below the level are filled to their bounds, and those at the level take the rest.
        zero, below = self._number(0), [make.LT(outcome, level) for outcome in outcomes]
        within = [make.LE(outcome, level) for outcome in outcomes]
        filled, open_ = (
            make.Plus(make.Ite(test, self._number(size), zero) for test, size in zip(tests, room, strict=True))
            for tests in (below, within)
        )
        self._parts += [make.LE(filled, self._number(spare)), make.LE(self._number(spare), open_)]
        savings = [make.Ite(test, make.Minus(w, level), zero) for test, w in zip(below, outcomes, strict=True)]
        return make.Plus(poured, self._sum(zip(room, savings, strict=True)))

    def _believed_return(self, n: int, row: Row) -> Term:
        make, prior = self._make, self.prior
        targets = np.flatnonzero(prior.free[row]).tolist()
        if targets and (*row, targets[0]) not in self._entries:
            for t in targets:
                entry = self._entries[(*row, t)] = self._symbol("P", *row, t)
                floor, room = rational(prior.floor[row][t]), rational(prior.room[row][t])
                self._parts += [make.LE(make.Real(floor), entry), make.LE(entry, make.Real(floor + room))]
            total = sum(map(rational, [*prior.floor[row][targets], prior.spare[row][0]]))
            self._parts.append(make.Equals(make.Plus(self._entries[(*row, t)] for t in targets), make.Real(total)))
        rewards, floor = self.game.reward[row], prior.floor[row]
        return make.Plus(
            make.Times(self._entries.get((*row, t), self._number(floor[t])), self._outcome(n, rewards[t], t))
            for t in np.flatnonzero(prior.high[row]).tolist()
        )

    def _symbol(self, kind: str, *index: int) -> Term:
        name = "_".join([kind, *map(str, index)])
        return self._symbols.setdefault(name, self._make.Symbol(name, self._environment.type_manager.REAL()))

    def _number(self, number: float) -> Term:
        return self._make.Real(rational(float(number)))

    def _negated(self, term: Term) -> Term:
        return self._sum([(-1, term)])

    def _sum(self, terms: Iterable[tuple[float, Term]], constant: float = 0) -> Term:
        """A linear combination, with its numbers added up."""
        make, total, parts = self._make, rational(float(constant)), []
        for factor, term in terms:
            if term.is_constant():
                total += rational(float(factor)) * term.constant_value()
            elif factor:
                parts.append(term if factor == 1 else make.Times(self._number(factor), term))
        return make.Plus(*parts, make.Real(total)) if total or not parts else make.Plus(parts)

    def solutions(self) -> Iterator[tuple[Floats, Floats]]:
        """Values (N, S) and a belief that satisfy the formula. Only `of_beliefs` constrains the belief.

        No two solutions have the same worst and best state under the first policy, and every pair that has a solution is
        a worst and a best state of one. Raises `Unfinished` if z3 gives up.
        """
        make = self._make
        solver = Z3Solver(self._environment, QF_LRA if self._linear else QF_NRA)
        with self._environment:
            solver.add_assertion(make.And(self._parts))
        while True:
            with self._environment:
                try:
                    if not solver.solve():
                        return
                except SolverReturnedUnknownResultError:
                    raise Unfinished("z3 gave up") from None
                model = solver.get_model()
                exact = [[_read(model, value) for value in values] for values in self._values]
                belief = self.prior.floor + self.prior.scaled(np.ones_like(self.prior.floor))
                for index, entry in self._entries.items():
                    belief[index] = _read(model, entry)
                own = self._values[0]
                worst, best = own[exact[0].index(min(exact[0]))], own[exact[0].index(max(exact[0]))]
                solver.add_assertion(make.Or(make.Or(make.LT(v, worst), make.GT(v, best)) for v in own))
            yield np.array(exact, dtype=float), belief

    def pieces(self) -> Iterator[Piece]:
        for (values, *_), _ in self.solutions():
            yield Piece(int(values.argmin()), int(values.argmax()), values)

    def smtlib(self, comments: Sequence[str] = ()) -> str:
        """An SMT-LIB 2 script. The comments must not hold line breaks."""
        text = io.StringIO()
        text.writelines(f"; {comment}\n" for comment in comments)
        text.write(f"(set-logic {QF_LRA if self._linear else QF_NRA})\n")
        text.writelines(f"(declare-fun {name} () Real)\n" for name in self._symbols)
        with self._environment:
            text.writelines(f"(assert {to_smtlib(part, daggify=False)})\n" for part in self._parts)
        return text.getvalue() + "(check-sat)\n"


def _read(model: Any, term: Term) -> Fraction:
    value = term if term.is_constant() else model.get_value(term)
    if value.is_algebraic_constant():
        return Fraction(value.constant_value().approx(20).as_fraction())
    return Fraction(value.constant_value())
