"""One execution that shows a verdict."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dautool.arrays import Ints
from dautool.checking.arena import Run
from dautool.checking.checker import Checker
from dautool.logic import formula as core
from dautool.logic.formula import Formula, Level, Op, subformulas
from dautool.model.trace import Trace

_EXISTENTIAL = (Op.EXISTS, Op.ALLOWS, Op.PERMITTED, Op.STRATEGIC)
_MODAL = (*_EXISTENTIAL, Op.LIKELY)


@dataclass(frozen=True)
class Evidence:
    trace: Trace
    decisive: int | None
    """After this many steps it no longer matters how the execution goes on. `None` if the loop matters."""
    obligation: bool
    """Whether it answers an `O` or a `P`, so that it starts with an optimal or winning action."""
    needs_lapse: bool
    """Whether every execution that would show the same takes an action that is not optimal, later on."""


def evidence_for(checker: Checker, claim: Formula, state: int) -> Evidence | None:
    """An execution that shows a state formula which surely holds in the state, if a single one can."""
    graph = checker.graph
    found = _witnessed(checker, claim, np.arange(graph.choice_start[state], graph.choice_start[state + 1]), alone=True)
    if found is None:
        return None
    modality, first = found
    run, strategic = _run(checker, modality, first), modality.op is Op.STRATEGIC
    while run.choices is not None and not strategic:  # go on to show why the formula that was reached holds
        if (inner := _witnessed(checker, run.reason, run.choices, alone=False)) is None:
            break
        run, strategic = _run(checker, *inner).after(run.prefix), inner[0].op is Op.STRATEGIC
    decisive = None
    if run.choices is not None:
        decisive = len(run.prefix) + (run.reason.level is Level.CHOICE)
        onward = checker.paths(strategic=strategic).search(core.always(core.TRUE))
        if not len(going_on := run.choices[onward.choices[run.choices]]):
            return None  # the rest would pass through an unsettled tie
        run = onward.run(going_on).after(run.prefix)
    plain = modality.op is Op.PERMITTED and len(modality.args) == 1
    needs_lapse = plain and not checker.bounds(core.strategically_permitted(modality.args[0])).possible[state]
    trace = Trace(state, tuple(run.prefix), tuple(run.loop)).tightened()
    return Evidence(trace, decisive, modality.op in (Op.PERMITTED, Op.STRATEGIC), needs_lapse)


def _witnessed(checker: Checker, claim: Formula, choices: Ints, alone: bool) -> tuple[Formula, Ints] | None:
    """An existential modality that makes the claim true, and those of the choices that a witness can start with.

    With `alone`, the rest of the claim must follow from the state's labels.
    """
    stack, seen = [(claim, choices)], set[Formula]()
    while stack:
        formula, among = stack.pop()
        among = among[checker.choices(formula)[among]]
        if formula in seen or not len(among):
            continue
        seen.add(formula)
        if formula.op in _EXISTENTIAL:
            strategic = formula.op is Op.STRATEGIC
            among = among[checker.paths(strategic=strategic).search(formula.args[0]).choices[among]]
            if strategic or formula.op is Op.PERMITTED:
                among = among[checker.winners(formula.args[1] if formula.args[1:] else None).sure[among]]
            if len(among):
                return formula, among
        elif formula.op in (Op.AND, Op.OR):
            modal = [arg for arg in formula.args if any(part.op in _MODAL for part in subformulas(arg))]
            if formula.op is Op.OR or len(modal) == 1 or not alone:
                stack += ((arg, among) for arg in reversed(modal))
    return None


def _run(checker: Checker, modality: Formula, first: Ints) -> Run:
    """For an obligation, an execution of optimal actions is the more telling one, unless it is longer."""
    body = modality.args[0]
    run = checker.paths(strategic=modality.op is Op.STRATEGIC).search(body).run(first)
    if modality.op is Op.PERMITTED and not checker.optimal.sure[checker.graph.edge_choice[run.prefix + run.loop]].all():
        dutiful = checker.paths(strategic=True).search(body)
        if len(fitting := first[dutiful.choices[first] & checker.optimal.sure[first]]):
            return min(dutiful.run(fitting), run, key=len)
    return run
