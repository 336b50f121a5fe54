"""The min problem in z3. These functions run in a `deadline.Worker`, so they take and return plain data.

Each solver also has a budget in z3's own units of work, which unlike a deadline ends it at the same point on every run.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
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

    traces, context = range(len(instance.uses)), z3.Context()
    solver = z3.Solver(ctx=context)
    solver.set("rlimit", _DECIDING_WORK)
    guarded = (f"(declare-const t{i} Bool) (assert (=> t{i} {_within(instance, i, '0')}))" for i in traces)
    solver.from_string("\n".join([*_declarations(instance, closed=False), *guarded]))

    def check(chosen: Iterable[int]) -> Any:
        return solver.check([z3.Bool(f"t{i}", context) for i in chosen])

    def core() -> tuple[int, ...]:
        return tuple(sorted(int(switch.decl().name()[1:]) for switch in solver.unsat_core()))

    if (verdict := check(traces)) == z3.sat:
        yield Decision(_theta(instance, solver.model()))
    elif verdict == z3.unsat:
        conflict, minimal = core(), True
        for trace in conflict:
            if trace in conflict:
                yield Decision(None, conflict)
                verdict = check(other for other in conflict if other != trace)
                minimal &= verdict != z3.unknown
                conflict = core() if verdict == z3.unsat else conflict
        yield Decision(None, conflict, minimal)


def repair(instance: Instance, ceiling: Fraction) -> tuple[Fraction, ...] | None:
    """The weights with the least total absolute error, which is at most `ceiling`; `None` if z3 gives up.

    A strict assumption is taken with its boundary, since otherwise the least error need not be attained.
    """
    import z3

    traces = range(len(instance.uses))
    optimiser = z3.Optimize(ctx=z3.Context())
    optimiser.set("rlimit", _REPAIRING_WORK // (5 if len(traces) > _MANY_TRACES else 1))
    errors = (f"(declare-const e{i} Real) (assert (and (>= e{i} 0) {_within(instance, i, f'e{i}')}))" for i in traces)
    total = f"(+ 0 {' '.join(f'e{i}' for i in traces)})"
    goal = f"(assert (<= {total} {_number(ceiling)})) (minimize {total})"
    optimiser.from_string("\n".join([*_declarations(instance, closed=True), *errors, goal]))
    return _theta(instance, optimiser.model()) if optimiser.check() == z3.sat else None


def _declarations(instance: Instance, closed: bool) -> Iterator[str]:
    """As SMT-LIB text, which z3 reads many times faster than its Python interface builds terms."""
    yield from (f"(declare-const w{j} Real)" for j in range(instance.unknowns))
    yield from (f"(define-fun f{k} () Real {_linear(*form)})" for k, form in enumerate(instance.forms))
    for terms, relation, bound in instance.constraints:
        operator = {"==": "=", "<=": "<=", "<": "<=" if closed else "<"}[relation]
        yield f"(assert ({operator} {_linear(-bound, terms)} 0))"


def _within(instance: Instance, trace: int, error: str) -> str:
    """The trace's value is its score, give or take `error`."""
    score, forms = _number(instance.scores[trace]), instance.uses[trace]
    above = " ".join(f"(>= f{k} (- {score} {error}))" for k in forms)
    return f"(and {above} (or {' '.join(f'(<= f{k} (+ {score} {error}))' for k in forms)}))"


def _linear(constant: Fraction, terms: Terms) -> str:
    return f"(+ 0 {_number(constant)} {' '.join(f'(* {_number(value)} w{j})' for j, value in terms)})"


def _number(value: Fraction) -> str:
    size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size


def _theta(instance: Instance, model: Any) -> tuple[Fraction, ...]:
    import z3

    values = (model.eval(z3.Real(f"w{j}", model.ctx), model_completion=True) for j in range(instance.unknowns))
    return tuple(Fraction(value.as_fraction()) for value in values)
