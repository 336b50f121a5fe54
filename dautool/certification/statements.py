"""What a file says about its unknowns, as clauses that remember their lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dautool.build.problem import Problem
from dautool.certification.forms import EdgeForms, item_forms
from dautool.certification.geometry import Condition, minus
from dautool.diagnostics import error
from dautool.learning.constraints import bounds_of
from dautool.learning.contrasts import Pairs
from dautool.source import Span

Clause = tuple[Condition, ...]
"""At least one of them holds."""


@dataclass(frozen=True)
class Statement:
    """All of its clauses hold. `words` names it in a message."""

    clauses: tuple[Clause, ...]
    span: Span | None
    words: str


def declared(problem: Problem) -> list[Statement]:
    """One statement for each bounded weight, and one for each `assume`."""
    weights = problem.model.weights
    size = len(weights.unknowns)
    grouped: dict[tuple[Span | None, str], list[Clause]] = {}
    for row in bounds_of(weights.unknowns):
        words = f"the bounds of `{weights.unknowns[row.terms[0][0]].name}`"
        grouped.setdefault((row.span, words), []).append((Condition.assumed(row, size),))
    for row in weights.assumptions:
        grouped.setdefault((row.span, "this assumption"), []).append((Condition.assumed(row, size),))
    return [Statement(tuple(clauses), span, words) for (span, words), clauses in grouped.items()]


def majorities(problem: Problem, forms: EdgeForms) -> Iterator[Statement]:
    """For each pair with more answers for one side, that this side is worth more."""
    model, answers, traces = problem.model, problem.survey.answers, problem.survey.compared
    assert answers is not None
    pairs = Pairs.of(answers)
    if model.discount is not None:
        values = item_forms(model, forms, traces, answers.items)
    elif featured := [item for item, trace in zip(answers.items, traces, strict=True) if trace is None]:
        message = "comparisons by features need `accumulate discounted`"
        raise error("features-need-discount", message, featured[0].span, "compare traces instead")
    else:
        used = (np.unique(forms.kind[list(trace.prefix + trace.loop)]) for trace in traces if trace is not None)
        kinds = [[forms.form(kind) for kind in some[~forms.infinite[some]].tolist()] for some in used]
    lead = np.sign(pairs.wins - pairs.losses)
    agreeing = np.flatnonzero(((pairs.share - 0.5) * lead[pairs.of_row] > 0) & (answers.count > 0))
    for row in np.sort(agreeing[np.unique(pairs.of_row[agreeing], return_index=True)[1]]).tolist():
        pair = pairs.of_row[row]
        better, worse = (int(pairs.first[pair]), int(pairs.second[pair]))[:: int(lead[pair])]
        if model.discount is not None:
            clauses: list[Clause] = [(Condition.of(minus(values[better], values[worse]), ">"),)]
        else:  # each weight of the better trace exceeds one of the worse, and nothing exceeds +∞
            clauses = [tuple(Condition.of(minus(f, g), ">") for g in kinds[worse]) for f in kinds[better]]
            clauses += [()] * (not kinds[worse])
        words = f"the answers for `{answers.items[better].name}` over `{answers.items[worse].name}`"
        yield Statement(tuple(clauses), answers.span(row), words)
