"""Weights that are still plausible, as a sample, and what each of them makes of traces and actions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from dautool.arrays import Floats, Mask
from dautool.learning.contrasts import Pairs
from dautool.learning.design import Design, design_of
from dautool.learning.posterior import Posterior
from dautool.learning.problem import WEAK_SCALE, FitProblem
from dautool.model.automaton import Model
from dautool.model.criteria import Criterion
from dautool.model.trace import Trace
from dautool.survey.answers import Answers
from dautool.values.draws import optimal_in_draws

_BATCH_CELLS = 2_000_000
_LINEARISATIONS = 5


@dataclass(frozen=True, eq=False)
class Ensemble:
    model: Model
    draws: Floats
    """(draws, unknowns)"""
    noise_scale: Floats | None
    """(draws,): the difference in value that is one log-odds. `None` before there are answers."""

    def optimal(self, criterion: Criterion, first: int | None = None) -> Mask:
        """(draws, choices), for all draws or the `first` few."""
        model, draws = self.model, self.draws[:first]
        batches = np.array_split(draws, min(len(draws), 1 + len(draws) * model.graph.edges // _BATCH_CELLS))
        return np.vstack(
            [
                optimal_in_draws(model.graph, model.weights.floats_at(b), model.probability, model.discount, criterion)
                for b in batches
            ]
        )


def plausible_weights(
    model: Model,
    traces: Sequence[Trace | None],
    answers: Answers | None,
    count: int,
    seed: int,
) -> Ensemble:
    """Posterior draws of the direct fit, or draws from its prior if there are no answers.

    Where the answers say nothing of a weight, it may be about as large as the others or may dwarf them. Most draws
    take the first view, because the posterior's own very wide spread would hide every threshold of ordinary size.
    """
    if answers is None:
        answers = Answers.of_wins((), np.zeros(0, dtype=np.intp), np.zeros(0, dtype=np.intp))
    pairs = Pairs.of(answers)
    theta = np.zeros(len(model.weights.unknowns))
    for _ in range(_LINEARISATIONS if model.discount is None else 1):
        design = (
            _bottlenecks(model, traces, theta)
            if model.discount is None
            else design_of(model, traces, answers.items, model.weights.fixed)
        )
        problem = FitProblem.of(design, model.weights, pairs)
        posterior = Posterior.of(problem, answers)
        theta = problem.weights(posterior.mode.point)
    points = posterior.points(count, seed)
    if posterior.blind.size:
        modest = np.arange(count) % 4 > 0
        points[modest] = replace(posterior, blind_scale=WEAK_SCALE).points(int(modest.sum()), seed + 1)
    noise_scale = problem.known_unit / points[:, -1] if problem.scaled else np.ones(count)
    return Ensemble(model, problem.weights(points), noise_scale if len(answers) else None)


def _bottlenecks(model: Model, traces: Sequence[Trace | None], theta: Floats) -> Design:
    """Under `min`, the design that holds near θ: a trace is worth its lightest edge, or the mean of those that tie."""
    weights = model.weights
    at_theta = weights.floats_at(theta[None])[0]
    rows, columns, shares = [], [], []
    for row, trace in enumerate(traces):
        edges = [] if trace is None else [e for e in {*trace.prefix, *trace.loop} if np.isfinite(at_theta[e])]
        lightest = [edge for edge in edges if at_theta[edge] == at_theta[edges].min()]
        rows += [row] * len(lightest)
        columns += lightest
        shares += [1 / len(lightest) for _ in lightest]
    taken = csr_array((shares, (rows, columns)), shape=(len(traces), model.graph.edges), dtype=float)
    return Design(taken @ weights.coefficients, np.asarray(taken @ weights.constant.floats))
