"""Whether bounds and assumptions can all hold, decided exactly by z3."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from dautool.deadline import Unfinished, call_within
from dautool.diagnostics import error, listed
from dautool.model.weights import Assumption, Terms, Unknown

_Row = tuple[Terms, str, Fraction]

_SECONDS = 60.0


def interior_point(rows: Sequence[Assumption], unknowns: Sequence[Unknown]) -> tuple[Fraction, ...]:
    """A point that meets every row, with room to spare in each row that any such point has room in."""
    plain = [(row.terms, row.relation, row.bound) for row in rows]
    try:
        point, conflict = call_within(_SECONDS, _decide, plain, len(unknowns))
    except Unfinished as fault:
        message = f"cannot tell whether the bounds and assumptions can all hold: {fault}"
        raise error("assumptions-undecided", message, rows[-1].span, "use fewer or simpler assumptions") from None
    if not conflict:
        return point
    culprits = [rows[i] for i in conflict]
    names = listed([unknowns[j].name for j in sorted({j for row in culprits for j, _ in row.terms})])
    spans = sorted({row.span for row in culprits if row.span is not None}, key=lambda span: span.start)
    lines = ", ".join(str(span.line) for span in spans)
    message = f"no value of {names} meets the bounds and assumptions" if names else "this assumption is false"
    advice = f"lines {lines} contradict each other; change or remove one of them" if len(spans) > 1 else None
    raise error("contradictory-assumptions", message, spans[-1] if spans else None, advice)


def _decide(rows: Sequence[_Row], size: int) -> tuple[tuple[Fraction, ...], list[int]]:
    """A point of the relative interior, or else a minimal set of rows that conflict."""
    import z3

    theta = z3.RealVector("theta", size)
    solver = z3.SolverFor("QF_LRA")
    holds, roomy = z3.BoolVector("holds", len(rows)), z3.BoolVector("roomy", len(rows))
    for i, (terms, relation, bound) in enumerate(rows):
        slack = z3.RealVal(str(bound)) - z3.Sum([z3.RealVal(str(value)) * theta[j] for j, value in terms])
        solver.add(z3.Implies(holds[i], {"<=": slack >= 0, "<": slack > 0, "==": slack == 0}[relation]))
        solver.add(z3.Implies(roomy[i], slack > 0))

    def core() -> list[int]:
        return sorted(int(str(flag).rpartition("_")[2]) for flag in solver.unsat_core())

    if solver.check(holds) == z3.unsat:
        conflict = core()
        for i in list(conflict):
            if solver.check([holds[k] for k in conflict if k != i]) == z3.unsat:
                conflict.remove(i)
        return (), conflict
    solver.add(holds)
    # By convexity, rows that each have room somewhere have room together. So every core holds one that never has.
    open_rows = {i for i, (_, relation, _) in enumerate(rows) if relation != "=="}
    while solver.check([roomy[i] for i in sorted(open_rows)]) == z3.unsat:
        open_rows -= {i for i in core() if solver.check(roomy[i]) == z3.unsat}
    model = solver.model()
    return tuple(model.eval(value, model_completion=True).as_fraction() for value in theta), []
