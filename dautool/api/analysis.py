"""The last stage of `check`: verdicts, their support, and what the user should know about them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dautool.api.options import MIN_SUPPORT
from dautool.build.problem import Problem
from dautool.build.specs import Spec
from dautool.checking.verdicts import Verdict, verdict_of
from dautool.checking.weighted import Weighted
from dautool.diagnostics import Log, counted, listed
from dautool.learning.fit import Fit
from dautool.model.criteria import CRITERIA
from dautool.syntax import statements as st

Status = Literal["ok", "violated", "unknown", "error"]

_SETTLE = "`--exact` settles it, however long that takes; `--tolerance 1e-9` counts such small differences as ties"


@dataclass(frozen=True, eq=False)
class Analysis:
    """What the views are made from. It is not part of the public API."""

    problem: Problem
    weighted: Weighted
    fit: Fit | None
    verdicts: tuple[Verdict, ...]
    min_support: float = MIN_SUPPORT
    unchecked: int = 0
    """How many requirements were left out, and so are undecided, because they are about the partner."""

    def reported(self, verdict: Verdict) -> bool | None:
        """The verdict as users get it: a requirement without enough support is undecided."""
        weak = verdict.spec.kind == "require" and verdict.support is not None and verdict.support < self.min_support
        return None if weak else verdict.value

    @property
    def status(self) -> Status:
        return status_of(self.required)

    @property
    def required(self) -> list[bool | None]:
        """The verdict of each requirement."""
        checked = (self.reported(verdict) for verdict in self.verdicts if verdict.spec.kind == "require")
        return [*checked, *[None] * self.unchecked]


def status_of(required: Iterable[bool | None]) -> Status:
    verdicts = set(required)
    return "violated" if False in verdicts else "unknown" if None in verdicts else "ok"


def analyse(
    problem: Problem, weighted: Weighted, fit: Fit | None, log: Log, min_support: float = MIN_SUPPORT
) -> Analysis:
    """A spec that is too large to check logs an error, and is left out."""
    verdicts = judge(problem.specs, weighted, fit, log)
    analysis = Analysis(problem, weighted, fit, verdicts, min_support, problem.partner_requirements)
    advise_on_criterion(problem, weighted, log)
    for verdict in analysis.verdicts:
        _advise_on(verdict, analysis, log)
    advise_on_partner(problem, log)
    return analysis


def advise_on_partner(problem: Problem, log: Log) -> None:
    advice = "check it with `dautool check --under POLICY`"
    for spec in problem.partner_specs:
        message = f"`{spec.name.text}` is about the partner, so it was not checked"
        if spec.kind == "require":
            log.warning("needs-policy", f"{message}, and is undecided", spec.name.span, advice)
        else:
            log.note("needs-policy", message, spec.name.span, advice)


def judge(specs: Sequence[Spec], weighted: Weighted, fit: Fit | None, log: Log) -> tuple[Verdict, ...]:
    verdicts = []
    for spec in specs:
        with log.recovering():
            verdicts.append(verdict_of(weighted.checker, spec))
    if fit is None or fit.draws is None or not verdicts:
        return tuple(verdicts)
    from dautool.checking.draws import draws_for, supports

    shares = supports(weighted, verdicts, fit.draws(draws_for(weighted)))
    return tuple(replace(verdict, support=share) for verdict, share in zip(verdicts, shares, strict=True))


def advise_on_criterion(problem: Problem, weighted: Weighted, log: Log) -> None:
    header, model = problem.header, weighted.model
    choosing, deciding = int(weighted.choosing.sum()), int(weighted.deciding.sum())
    if not header.criterion_named and 2 * deciding < choosing:
        message = f"`dominance` rules an action out in only {deciding:,} of {counted(choosing, 'state')} with a choice"
        advice = (
            "try `optimal weak_dominance`, `best_case`, `worst_case` or `expected`; `optimal dominance` ends this note"
        )
        log.note("weak-criterion", message, None, advice)
    if CRITERIA[weighted.criterion].assumes_luck and len(risky := np.flatnonzero(np.diff(model.graph.edge_start) > 1)):
        state, action, _ = model.transition(model.graph.edge_start[risky[0]])
        message = f"`{weighted.criterion}` assumes good luck, and `{action}` in state `{state}` has several outcomes"
        log.warning("assumes-luck", message, header.criterion_span, "`worst_case` and `expected` do not")
    if len(open_states := np.flatnonzero(model.graph.states_with(weighted.ranking.unsettled))):
        where = f"{counted(len(open_states), 'state')}, such as `{model.state_names[open_states[0]]}`"
        log.note("unsettled-comparison", f"some actions are too close to compare in {where}", None, _SETTLE)


def _advise_on(verdict: Verdict, analysis: Analysis, log: Log) -> None:
    spec: st.Spec = verdict.spec.statement
    name, span = spec.name.text, spec.name.span
    if verdict.value is None:
        states = verdict.spec.states[verdict.unsettled[verdict.spec.states]]
        names = listed([analysis.weighted.model.state_names[state] for state in states[:3].tolist()])
        message = f"`{name}` is undecided in {names}: it depends on a comparison that is too close to call"
        log.warning("unsettled-comparison", message, span, _SETTLE)
    elif analysis.reported(verdict) is None:
        leaning = "holds" if verdict.value else "fails"
        message = f"`{name}` is undecided: it {leaning} at the learned weights, but with support {verdict.support:.3g}"
        advice = f"{analysis.min_support:g} is needed: collect more answers (`dautool ask`), or lower `--min-support`"
        log.warning("low-support", message, span, advice)
    elif verdict.vacuous and spec.kind == "require":
        advice = "it would hold whatever the agent chose, so the weights play no part in it"
        log.warning("vacuous-spec", f"`{name}` holds vacuously", span, advice)
