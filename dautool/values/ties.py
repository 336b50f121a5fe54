"""Which choices are beaten: first as far as error bounds show it, and then exactly."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from dautool.arrays import Floats, Ints, Mask
from dautool.graph.choices import ChoiceGraph
from dautool.graph.groups import group_max, group_min, members, starts
from dautool.values.enclosure import Enclosure
from dautool.values.exact import exact_values
from dautool.values.order import beaten_exactly, best_rival, weakly_beaten
from dautool.values.precision import Precision
from dautool.values.quotient import System, reduced

Bounds = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Standing:
    """(choices,) each. A choice is surely beaten, or open, or else surely optimal."""

    beaten: Mask
    open: Mask

    def together_with(self, other: Standing) -> Standing:
        return Standing(self.beaten | other.beaten, self.open & other.open)


def standing(graph: ChoiceGraph, low: Bounds, high: Bounds, tolerance: Fraction, weak: bool) -> Standing:
    """What the bounds decide. For a criterion with one value, `low` and `high` are the same."""
    start, owner = graph.choice_start, graph.choice_state
    beaten = group_max(low[0], start)[owner] > _above(high[1], tolerance)
    bar = _below(high[0], -tolerance if weak else tolerance)
    greatest = group_max(low[1], start)[owner]
    close = ~beaten & (greatest >= bar if weak else greatest > bar)
    if not close.any():
        return Standing(beaten, close)
    rival = best_rival(low[1], start, owner)
    if not weak:
        return Standing(beaten, close & (rival > bar))
    close &= (rival >= bar) & (best_rival(high[1], start, owner) > _below(low[0], tolerance))
    states = np.flatnonzero(group_max(close, start))
    near = members(start, states)
    bars = _above(high[1][near], -tolerance), _above(low[1][near], tolerance)
    beaten[near] |= weakly_beaten(starts(np.diff(start)[states]), low[0][near], high[0][near], *bars)
    return Standing(beaten, close & ~beaten)


def settled(before: Standing, low: Enclosure, high: Enclosure, precision: Precision, weak: bool) -> Standing:
    """After an exact look at the open choices and their rivals, as far as the budget goes."""
    graph, tolerance = low.problem.graph, precision.tolerance
    bar = np.where(before.open, _below(high.bounds[0], -tolerance if weak else tolerance), np.inf)
    contested = group_max(before.open, graph.choice_start)[graph.choice_state]
    rival = contested & (low.bounds[1] >= group_min(bar, graph.choice_start)[graph.choice_state])
    involved = np.flatnonzero(rival | before.open)
    sizes = np.bincount(graph.choice_state[involved])
    start = starts(sizes[sizes > 0])
    if low is high:
        system, place = reduced([(low, involved)])
        low_place = high_place = place
    else:
        # Strict dominance reads only the low of a rival and the high of an open choice. The other two get the place
        # of a rival's low from the same state, which changes the answer for no open choice.
        needs_low, needs_high = rival[involved] | weak, before.open[involved] | weak
        system, place = reduced([(low, involved[needs_low]), (high, involved[needs_high])])
        low_place, high_place = np.full((2, len(involved)), -1)
        low_place[needs_low], high_place[needs_high] = np.split(place, [np.count_nonzero(needs_low)])
        filler = np.repeat(group_max(low_place, start), np.diff(start))
        low_place, high_place = np.where(needs_low, low_place, filler), np.where(needs_high, high_place, filler)
    beaten, known = _compared(system, start, low_place, high_place, precision, weak)
    after = Standing(before.beaten.copy(), before.open.copy())
    after.beaten[involved] |= beaten & known & before.open[involved]
    after.open[involved[known]] = False
    return after


def _compared(
    system: System, start: Ints, low: Ints, high: Ints, precision: Precision, weak: bool
) -> tuple[Mask, Mask]:
    """Whether each choice is beaten in its group, and whether that is known. Its values are places in the system."""
    sizes = np.diff(start)
    # A group whose values all share one place is tied throughout, and needs no arithmetic.
    tied = np.repeat(group_min(np.minimum(low, high), start) == group_max(np.maximum(low, high), start), sizes)
    wanted = np.unique(np.concatenate([low[~tied], high[~tied]]))
    values = exact_values(system, wanted, precision.budget()) if len(wanted) else []
    table = [value for value in values if value is not None]
    entry = np.full(system.graph.choices, len(table))
    entry[wanted[np.array([value is not None for value in values], dtype=bool)]] = np.arange(len(table))
    found = np.repeat(group_max(np.maximum(entry[low], entry[high]), start) < len(table), sizes)
    return beaten_exactly(start, entry[low], entry[high], table, precision.tolerance, weak), tied | found


def _above(bound: Floats, step: Fraction) -> Floats:
    """Floats that are at least `bound + step`."""
    return np.nextafter(bound + math.nextafter(float(step), math.inf), np.inf) if step else bound


def _below(bound: Floats, step: Fraction) -> Floats:
    """Floats that are at most `bound + step`."""
    return -_above(-bound, -step) if step else bound
