"""Whether any weights meet all statements, decided exactly by z3."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import z3

from dautool.certification.claims import needed
from dautool.certification.geometry import Condition, Theta
from dautool.certification.statements import Clause, Statement
from dautool.diagnostics import Diagnostic, InputError, counted


class Unknowns:
    """The unknowns as z3 variables. Each instance has its own context, so earlier work cannot change an answer."""

    def __init__(self, count: int) -> None:
        self.context = z3.Context()
        self._variables = z3.RealVector("theta", count, self.context)

    def number(self, value: Fraction | int) -> Any:
        return z3.RealVal(str(value), self.context)

    def term(self, form: Sequence[Fraction | int]) -> Any:
        terms = [self.number(value) * x for value, x in zip(form[1:], self._variables, strict=True) if value]
        return z3.Sum([self.number(form[0]), *terms])

    def condition(self, condition: Condition) -> Any:
        term = self.term(condition.normal)
        return term > 0 if condition.relation == ">" else term >= 0 if condition.relation == ">=" else term == 0

    def clause(self, clause: Clause) -> Any:
        return z3.Or([self.condition(condition) for condition in clause], self.context)

    def in_model(self, model: Any) -> Theta:
        return tuple(model.eval(x, model_completion=True).as_fraction() for x in self._variables)


def solution(statements: Sequence[Statement], count: int) -> Theta:
    """Weights that meet the statements; or else an error at each of a minimal set of them that conflict."""
    unknowns = Unknowns(count)
    solver = z3.Solver(ctx=unknowns.context)
    flags = [z3.Bool(f"holds{i}", unknowns.context) for i in range(len(statements))]
    for flag, statement in zip(flags, statements, strict=True):
        solver.add([z3.Implies(flag, unknowns.clause(clause)) for clause in statement.clauses])
    if solver.check(flags) == z3.sat:
        return unknowns.in_model(solver.model())
    in_core = {flag.get_id() for flag in solver.unsat_core()}
    core = [i for i, flag in enumerate(flags) if flag.get_id() in in_core]
    kept = needed(len(core), lambda some: solver.check([flags[core[i]] for i in some]) == z3.unsat)
    raise _conflict([statements[core[i]] for i in sorted(kept)])


def _conflict(culprits: Sequence[Statement]) -> InputError:
    places = ", ".join(f"{s.span.source.name}:{s.span.line}" for s in culprits if s.span is not None)
    others = f" together with {counted(len(culprits) - 1, 'other statement')}" * (len(culprits) > 1)
    advice = f"the conflict is {places}; without any one of them, the others agree" if others else None
    return InputError(
        Diagnostic("error", "no-admissible-weights", f"no weights meet {s.words}{others}", s.span, advice)
        for s in culprits
    )
