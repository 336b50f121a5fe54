"""Checks that each action's probabilities sum to 1, and scales them so that they do so exactly."""

from __future__ import annotations

import math
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dautool.arrays import Ints, Mask
from dautool.build.scope import Scope
from dautool.build.space import Table
from dautool.graph.groups import group_max, group_min, owners
from dautool.model.numbers import Numbers

_SLACK = 10**9
_MOST_REPORTED = 20


def normalised(table: Table, rows: Ints, start: Ints, scope: Scope) -> tuple[Numbers, Mask]:
    """The probability of each row of the table, and for each action whether its probabilities are known.

    The outcomes of action g are `rows[start[g]:start[g + 1]]`.
    """
    some, every = group_max(table.stated[rows], start), group_min(table.stated[rows], start)
    if not some.any():
        return table.probability, np.diff(start) == 1

    def report(code: str, row: int, fault: str, advice: str | None = None) -> None:
        state = table.state_names[table.source[row]]
        if state not in scope.lost:
            message = fault.replace("{}", f"`{table.action_text(row)}` in state `{state}`")
            scope.log.error(code, message, table.place(row), advice)

    group = owners(start)
    for row in rows[(some & ~every)[group] & ~table.stated[rows]][:_MOST_REPORTED]:
        advice = "give every outcome of the action a probability, or none"
        report("missing-probability", row, "this outcome of {} has no probability, but another has", advice)
    values = [table.probability.entry(k) for k in range(len(table.probability.nearest))]
    index = table.probability.index[rows]
    for row in rows[np.array([value < 0 for value in values])[index]][:_MOST_REPORTED]:
        report("bad-probability", row, f"an outcome of {{}} has the probability {_decimal(table.probability[row])}")
    numerators, unit = _over_one_denominator(values, int(np.diff(start).max()))
    sums = np.add.reduceat(numerators[index], start[:-1])
    off = every & (sums != unit)
    wrong = off & (abs(sums - unit) > (unit // _SLACK if sums.dtype != object else Fraction(unit, _SLACK)))
    for g in np.flatnonzero(wrong)[:_MOST_REPORTED]:
        total = _decimal(Fraction(sums[g : g + 1].tolist()[0]) / unit)
        report("probability-sum", rows[start[g]], f"the probabilities of {{}} sum to {total}, not 1")

    scaled = np.flatnonzero((off & ~wrong)[group])
    totals, which = np.unique(sums[group[scaled]], return_inverse=True)
    pairs, entry = np.unique(which * len(values) + index[scaled], return_inverse=True)
    result = table.probability.index.copy()
    result[rows[scaled]] = len(values) + entry
    divisors, size = totals.tolist(), len(values)
    values += [values[pair % size] * unit / divisors[pair // size] for pair in pairs.tolist()]
    return Numbers.of(values, result), every | (np.diff(start) == 1)


def _over_one_denominator(values: list[Fraction], most_terms: int) -> tuple[NDArray[Any], int]:
    """The values times a common unit: machine integers where their sums fit, or else the fractions themselves."""
    unit, room = 1, 2**62 // (most_terms * math.ceil(max(1, *map(abs, values))))
    for denominator in {value.denominator for value in values}:
        unit = math.lcm(unit, denominator)
        if unit > room:
            return np.array(values, dtype=object), 1
    return np.array([value.numerator * (unit // value.denominator) for value in values], dtype=np.int64), unit


def _decimal(value: Fraction) -> str:
    return f"{Context(prec=12).divide(Decimal(value.numerator), Decimal(value.denominator)).normalize():f}"
