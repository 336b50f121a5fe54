"""The min problem in z3. These functions run in a `deadline.Worker`, so they take and return plain data.

Each solver also has a budget in z3's own units of work, which unlike a deadline ends it at the same point on every run.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

Terms = Sequence[tuple[int, Fraction]]

_DECIDING_WORK = 20_000_000
_REPAIRING_WORK = 20_000_000
_MANY_TRACES = 100
"""Past this many z3 finishes only on easy problems, and each unit of work is slow, so it gets a fifth of the budget."""


@dataclass(frozen=True)
class Instance:
    unknowns: int
    forms: Sequence[tuple[Fraction, Terms]]
    uses: Sequence[Sequence[int]]
    scores: Sequence[Fraction]
    constraints: Sequence[tuple[Terms, str, Fraction]]


@dataclass(frozen=True)
class Decision:
    """Weights that meet every score, or else traces that conflict."""

    theta: tuple[Fraction, ...] | None
    conflict: tuple[int, ...] = ()
    minimal: bool = False


def decide(instance: Instance) -> Iterator[Decision]:
    """Ever better answers to whether each trace's weights can all be at least its score, with one equal to it."""
    import z3

    encoding = _Encoding(instance, closed=False)
    solver = z3.Solver(ctx=encoding.context)
    solver.set("rlimit", _DECIDING_WORK)
    solver.add(encoding.constraints)
    switches = [z3.Bool(str(trace), encoding.context) for trace in range(len(instance.uses))]
    for trace, switch in enumerate(switches):
        solver.add(z3.Implies(switch, encoding.within(trace, None)))
    if (verdict := solver.check(switches)) == z3.sat:
        yield Decision(encoding.theta(solver.model()))
    elif verdict == z3.unsat:
        conflict, minimal = sorted(int(str(switch)) for switch in solver.unsat_core()), True
        for trace in list(conflict):
            if trace in conflict:
                yield Decision(None, tuple(conflict))
                verdict = solver.check([switches[other] for other in conflict if other != trace])
                minimal &= verdict != z3.unknown
                if verdict == z3.unsat:
                    conflict = sorted(int(str(switch)) for switch in solver.unsat_core())
        yield Decision(None, tuple(conflict), minimal)


def repair(instance: Instance, ceiling: Fraction) -> tuple[Fraction, ...] | None:
    """The weights with the least total absolute error, which is at most `ceiling`; `None` if z3 gives up.

    A strict assumption is taken with its boundary, since otherwise the least error need not be attained.
    """
    import z3

    encoding = _Encoding(instance, closed=True)
    optimiser = z3.Optimize(ctx=encoding.context)
    optimiser.set("rlimit", _REPAIRING_WORK // (5 if len(instance.uses) > _MANY_TRACES else 1))
    optimiser.add(encoding.constraints)
    errors = [z3.Real(f"e{trace}", encoding.context) for trace in range(len(instance.uses))]
    for trace, error in enumerate(errors):
        optimiser.add(error >= 0, encoding.within(trace, error))
    optimiser.add(z3.Sum(errors) <= encoding.number(ceiling))
    optimiser.minimize(z3.Sum(errors))
    return encoding.theta(optimiser.model()) if optimiser.check() == z3.sat else None


class _Encoding:
    def __init__(self, instance: Instance, closed: bool) -> None:
        import z3

        self.instance = instance
        self.context = z3.Context()
        self.unknowns = [z3.Real(f"w{j}", self.context) for j in range(instance.unknowns)]
        self.levels = [self.linear(constant, terms) for constant, terms in instance.forms]
        self.constraints = []
        for terms, relation, bound in instance.constraints:
            excess = self.linear(-bound, terms)
            strict = relation == "<" and not closed
            self.constraints.append(excess == 0 if relation == "==" else excess < 0 if strict else excess <= 0)

    def number(self, value: Fraction) -> Any:
        import z3

        return z3.RealVal(str(value), self.context)

    def linear(self, constant: Fraction, terms: Terms) -> Any:
        return sum((self.number(value) * self.unknowns[j] for j, value in terms), self.number(constant))

    def within(self, trace: int, error: Any) -> Any:
        """The trace's value is its score, give or take `error` unless that is `None`."""
        import z3

        score, levels = self.number(self.instance.scores[trace]), [self.levels[f] for f in self.instance.uses[trace]]
        low, high = (score, score) if error is None else (score - error, score + error)
        return z3.And(*(level >= low for level in levels), z3.Or([level <= high for level in levels]))

    def theta(self, model: Any) -> tuple[Fraction, ...]:
        return tuple(Fraction(model.eval(unknown, model_completion=True).as_fraction()) for unknown in self.unknowns)
