"""The search by z3, for `accumulate min`, for many unknowns, and for what splitting does not settle.

z3 proposes admissible weights. If the spec has the expected truth there, a minimal set of choices' standings explains
why, and z3 is told to break one of them next time. Values enter its problem only once a standing mentions them: under
a discount as Bellman equations, and under min as the bounds of `Minimum.support`, a few more at each proposal.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import z3

from dautool.certification.claims import Claim, Values
from dautool.certification.conflicts import Unknowns
from dautool.certification.discounted import Discounted
from dautool.certification.geometry import Point
from dautool.certification.judging import Judge, Sighting, Standing, is_open
from dautool.certification.ledger import Ledger
from dautool.certification.minimum import Minimum
from dautool.certification.strategies import Game
from dautool.values.problem import Aim

_LEAST_CHECK = 20_000
"""What a proposal is charged beyond z3's own count of its work, for the work in Python."""


class Solver:
    """The search for one spec in one state, which can be taken up again."""

    def __init__(self, ledger: Ledger, judge: Judge, spec: int, state: int) -> None:
        self._ledger, self._judge, self._spec, self._state = ledger, judge, spec, state
        self._formula, self._expected = (
            ledger.problem.specs[spec].formula,
            bool(ledger.findings.seen(spec, True)[state]),
        )
        self._lead = np.arange(judge.model.graph.states) == state
        self._unknowns = Unknowns(len(ledger.admissible.unknowns))
        self._z3 = z3.Solver(ctx=self._unknowns.context)
        self._z3.add([self._unknowns.clause(clause) for clause in ledger.admissible.clauses])
        self._terms: dict[tuple[object, ...], Any] = {}
        self._cuts = 0
        self.stuck = False

    def work(self, effort: int) -> Iterator[None]:
        """Yields after each proposal. The effort is counted by z3, and not timed, so a result can be repeated."""
        ledger, admissible = self._ledger, self._ledger.admissible
        while effort > 0 and not self.stuck and ledger.findings.unknown(self._spec)[self._state]:
            self._z3.add([self._unknowns.condition(cut) for cut in admissible.cuts[self._cuts :]])
            self._cuts, before = len(admissible.cuts), self._spent()
            self._z3.set("rlimit", min(effort, 2**32 - 1))
            answer = self._z3.check()
            effort -= (self._spent() - before) % 2**32 + _LEAST_CHECK
            if answer == z3.unsat:
                ledger.prove(self._spec, self._lead, self._expected)
            elif answer == z3.sat:
                self._examine(Point.of(self._unknowns.in_model(self._z3.model())))
            yield

    def _spent(self) -> int:
        counts = self._z3.statistics()
        return next((int(counts[i][1]) for i in range(len(counts)) if counts[i][0] == "rlimit count"), 0)

    def _examine(self, point: Point) -> None:
        judge, formula, state = self._judge, self._formula, self._state
        seen = Sighting(judge, formula, self._lead, point, {})
        if is_open(seen.truth)[state]:
            self.stuck = True
        elif seen.truth.sure[state] == self._expected:
            reasons = judge.decisive(formula, state, {}, judge.standings(formula, state, {}, seen.facts))
            self._z3.add(z3.Or([self._broken(standing, point) for standing in reasons], self._unknowns.context))
        else:
            self._chase(point)

    def _chase(self, point: Point) -> None:
        """The point has the other truth. Confirm it, or one near it with fewer digits; or else cut it off."""
        ledger, admissible = self._ledger, self._ledger.admissible
        theta = np.array(point.theta, dtype=float)
        trials = [*islice(admissible.near(theta), 3), point]
        if (likelihood := admissible.likelihood) is not None and likelihood.best[0] > 0:
            shares = 0.9 ** np.arange(40)[:, None]
            way = shares * np.append(1, theta) + (1 - shares) * likelihood.best / likelihood.best[0]
            trials += [p for row in way[likelihood.admits(way)][:1] for p in islice(admissible.near(row[1:]), 1, 4)]
        for trial in trials:
            if ledger.findings.unknown(self._spec)[self._state]:
                ledger.confirm(trial)
        cuts = [] if admissible.contains(point) else admissible.cuts_off(point)[0]
        self.stuck = all(cut.holds(point) for cut in cuts)

    def _broken(self, standing: Standing, point: Point) -> Any:
        values, choice, optimal = standing
        context, graph = self._unknowns.context, values.graph
        rivals = (rival for rival in graph.choices_of(graph.choice_state[choice]) if rival != choice)
        wins = [[self._claim(values, claim, rival, choice, point) for claim in self._judge.claims] for rival in rivals]
        beaten = z3.Or([z3.And(claims) for claims in wins], context)
        return beaten if optimal else z3.Not(beaten)

    def _claim(self, values: Values, claim: Claim, first: int, second: int, point: Point) -> Any:
        one, other = self._value(values, claim.first, first, point), self._value(values, claim.second, second, point)
        if one is None or other is None:
            return z3.BoolVal(one is None and (other is not None or not claim.strict), self._unknowns.context)
        margin = self._unknowns.number(claim.margin(self._ledger.precision.tolerance))
        return one - other > margin if claim.strict else one - other >= margin

    def _value(self, values: Values, aim: Aim, choice: int, point: Point) -> Any:
        """A term that has the choice's value at the point, or `None` for +∞."""
        if isinstance(values, Discounted):
            game, pending = values.game(aim), list[int]()
            worth = self._worth(game, choice, pending)
            for state in pending:
                options = [self._worth(game, option, pending) for option in game.graph.choices_of(state)]
                self._extreme(self._terms[game, "state", state], options, game.aim.sign)
            return worth
        assert isinstance(values, Minimum)
        if not values.support(point, aim, choice, 1):
            return None
        value = self._variable(values, aim, choice)
        for sign in (1, -1):
            weights = (self._unknowns.term(values.forms.form(k)) for k in values.support(point, aim, choice, sign))
            self._z3.add(z3.Or([value >= weight if sign > 0 else value <= weight for weight in weights]))
        return value

    def _worth(self, game: Game, choice: int, pending: list[int]) -> Any:
        """The value of a choice. States that it is the first to mention are added to `pending`."""
        if (key := (game, "choice", choice)) not in self._terms:
            number, edges, outcomes = self._unknowns.number, game.graph.edges_of(choice), []
            for edge in edges:
                target = int(game.graph.target[edge])
                pending += [target] * ((game, "state", target) not in self._terms)
                later = number(game.discount) * self._variable(game, "state", target)
                outcomes.append(self._unknowns.term(game.forms.form(int(game.kind[edge]))) + later)
            if len(edges) == 1:
                self._terms[key] = outcomes[0]
            elif game.edge_sign:
                self._extreme(self._variable(*key), outcomes, game.edge_sign)
            else:
                assert game.probability is not None
                chances = (number(game.probability[edge]) for edge in edges)
                self._terms[key] = z3.Sum([p * outcome for p, outcome in zip(chances, outcomes, strict=True)])
        return self._terms[key]

    def _extreme(self, variable: Any, options: list[Any], sign: int) -> None:
        """Make the variable the greatest (1) or the least (-1) of the options."""
        self._z3.add([variable >= option if sign > 0 else variable <= option for option in options])
        self._z3.add(z3.Or([variable <= option if sign > 0 else variable >= option for option in options]))

    def _variable(self, *key: object) -> Any:
        if key not in self._terms:
            self._terms[key] = z3.Real(f"value{len(self._terms)}", self._unknowns.context)
        return self._terms[key]
