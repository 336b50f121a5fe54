"""Values that are right to nine digits, also where their terms cancel."""

from __future__ import annotations

import numpy as np

from dautool.arrays import Floats, Ints
from dautool.values.enclosure import Enclosure, enclose_finely
from dautool.values.exact import exact_choice_values
from dautool.values.precision import Precision

FEW_EDGES = 200
"""Up to this size, fractions are quicker than a second pass in floats."""
_RELATIVE = 1e-9
_NEGLIGIBLE = 1e-290
"""An error this small is accepted of any value, because floats end soon after."""


def accurate_values(enclosure: Enclosure, precision: Precision) -> Floats:
    """(choices,). A value that is still in doubt when the budget is spent keeps its float estimate."""
    doubtful = _doubtful(enclosure)
    if len(doubtful) and enclosure.problem.graph.edges > FEW_EDGES and isinstance(enclosure.error, float):
        enclosure = enclose_finely(enclosure.problem, enclosure.solution.policy)
        doubtful = _doubtful(enclosure)
    if not len(doubtful):
        return enclosure.estimate
    exact, entry = exact_choice_values(enclosure, doubtful, precision.budget())
    found = np.array([np.nan if value is None else float(value) for value in exact])[entry]
    values = enclosure.estimate.copy()
    values[doubtful] = np.where(np.isnan(found), values[doubtful], found)
    return values


def _doubtful(enclosure: Enclosure) -> Ints:
    estimate, error = enclosure.estimate, enclosure.error
    if not isinstance(error, float):
        lower, upper = enclosure.bounds
        error = np.maximum(upper - estimate, estimate - lower)
    return np.flatnonzero((np.abs(estimate) * _RELATIVE < error * (1 + _RELATIVE)) & (error > _NEGLIGIBLE))
