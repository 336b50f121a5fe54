"""The values of all actions, and which of them are optimal."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from dautool.arrays import Floats, Mask
from dautool.graph.choices import ChoiceGraph
from dautool.model.automaton import Criterion
from dautool.model.numbers import Numbers
from dautool.values.accuracy import accurate_values
from dautool.values.bottleneck import bottleneck_values
from dautool.values.enclosure import enclose
from dautool.values.order import beaten_exactly, beaten_in_floats, ranked
from dautool.values.precision import Precision
from dautool.values.problem import COMPARED, HIGH, LOW, Aim, Problem
from dautool.values.ties import judge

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
        values, beaten = _under_min(graph, weights, aims, criterion, precision.tolerance)
        unsettled = np.zeros_like(beaten)
    else:
        enclosures = {aim: enclose(Problem(graph, weights, probability, discount, aim)) for aim in aims}
        low, high = (enclosures[aim] for aim in COMPARED[criterion])
        beaten, unsettled = judge(low, high, precision, criterion == "weak_dominance")
        values = {aim: accurate_values(enclosure, precision) for aim, enclosure in enclosures.items()}
    return Ranking(values[LOW], values[HIGH], values[aims[2]] if aims[2:] else None, ~beaten, unsettled)


def _under_min(
    graph: ChoiceGraph, weights: Numbers, aims: list[Aim], criterion: Criterion, tolerance: Fraction
) -> tuple[dict[Aim, Floats], Mask]:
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
    return {aim: weights.nearest[rank[aim]] for aim in aims}, beaten
