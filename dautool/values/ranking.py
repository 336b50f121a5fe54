"""The values of all actions, and which of them are optimal.

Under a discount, each step below is taken only if the one before it left something open:

1. floats, with one error bound for the whole model (`enclosure.enclose`);
2. floats again, with a bound for each value, and with the commonest weight taken off every edge, which is what
   tells a far reward from none (`enclosure.enclose_finely`);
3. fractions, on what is left of the model (`quotient`, `exact`).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from dautool.arrays import Floats, Mask
from dautool.graph.choices import ChoiceGraph
from dautool.graph.groups import members
from dautool.model.automaton import Criterion
from dautool.model.numbers import Numbers
from dautool.values.accuracy import FEW_EDGES, accurate_values
from dautool.values.bottleneck import bottleneck_values
from dautool.values.enclosure import Enclosure, enclose, enclose_finely
from dautool.values.order import beaten_exactly, beaten_in_floats, ranked
from dautool.values.precision import Precision
from dautool.values.problem import COMPARED, HIGH, LOW, Aim, Problem
from dautool.values.ties import Standing, settled, standing

__all__ = ["Precision", "Ranking", "rank_actions"]


@dataclass(frozen=True, eq=False)
class Ranking:
    """(choices,) each. `value` is the game value under `worst_case`, and the expected value under `expected`."""

    low: Floats
    high: Floats
    value: Floats | None
    optimal: Mask
    """Not shown to be beaten."""
    unsettled: Mask
    """Among the optimal: not shown to be unbeaten either."""


def rank_actions(
    graph: ChoiceGraph,
    weights: Numbers,
    probability: Numbers | None,
    discount: Fraction | None,
    criterion: Criterion,
    precision: Precision = Precision(),  # noqa: B008 (it is frozen)
) -> Ranking:
    """Weights and probabilities are per edge. Without a discount, weights accumulate by min."""
    aims = list(dict.fromkeys([LOW, HIGH, *COMPARED[criterion]]))
    if discount is None:
        values, result = _under_min(graph, weights, aims, criterion, precision.tolerance)
    else:
        enclosures = {aim: enclose(Problem(graph, weights, probability, discount, aim)) for aim in aims}
        low, high = (enclosures[aim] for aim in COMPARED[criterion])
        result = _under_discount(low, high, precision, criterion == "weak_dominance")
        values = {aim: accurate_values(enclosure, precision) for aim, enclosure in enclosures.items()}
    return Ranking(values[LOW], values[HIGH], values[aims[2]] if aims[2:] else None, ~result.beaten, result.open)


def _under_min(
    graph: ChoiceGraph, weights: Numbers, aims: list[Aim], criterion: Criterion, tolerance: Fraction
) -> tuple[dict[Aim, Floats], Standing]:
    weights = ranked(weights)
    rank = {aim: bottleneck_values(graph, weights.index, aim) for aim in aims}
    low, high = (rank[aim] for aim in COMPARED[criterion])
    weak = criterion == "weak_dominance"
    if tolerance:
        used, entry = np.unique(np.stack([low, high]), return_inverse=True)
        table = [weights.entry(k) for k in used[np.isfinite(weights.nearest[used])].tolist()]
        low, high = entry.reshape(2, -1)
        beaten = beaten_exactly(graph.choice_start, low, high, table, tolerance, weak)
    else:
        beaten = beaten_in_floats(graph.choice_start, low.astype(float), high.astype(float), 0.0, weak)
    return {aim: weights.nearest[rank[aim]] for aim in aims}, Standing(beaten, np.zeros_like(beaten))


def _under_discount(low: Enclosure, high: Enclosure, precision: Precision, weak: bool) -> Standing:
    graph = low.problem.graph
    result = standing(graph, low.bounds, high.bounds, precision.tolerance, weak)
    if result.open.any() and graph.edges > FEW_EDGES:
        weights = _less_commonest(high)
        finer = {
            enclosure: enclose_finely(replace(enclosure.problem, weights=weights), enclosure.solution.policy)
            for enclosure in dict.fromkeys([low, high])
        }
        low, high = finer[low], finer[high]
        result = result.together_with(standing(graph, low.bounds, high.bounds, precision.tolerance, weak))
    return settled(result, low, high, precision, weak) if result.open.any() else result


def _less_commonest(enclosure: Enclosure) -> Numbers:
    """The weights, less the one that the policy meets most. That moves all values alike, so it changes no order.

    They stay as they are if no weight is common.
    """
    problem, policy = enclosure.problem, enclosure.solution.policy
    weights = problem.weights
    met = weights.take(policy if problem.aim.outcomes == "agent" else members(problem.graph.edge_start, policy))
    floats, first, counts = np.unique(met.floats, return_index=True, return_counts=True)
    if not floats[counts.argmax()] or counts.max() < len(met) / 20:
        return weights
    commonest, weights = met[int(first[counts.argmax()])], ranked(weights)
    return Numbers.of([weights.entry(k) - commonest for k in range(len(weights.nearest))], weights.index)
