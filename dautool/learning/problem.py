"""The direct fit in coordinates where it is convex and every parameter is of order 1."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dautool.arrays import Floats, Mask
from dautool.diagnostics import counted, error
from dautool.learning.constraints import Region, region_of
from dautool.learning.contrasts import Contrasts, Pairs
from dautool.learning.design import Design
from dautool.learning.logistic import Logistic, Mode, quadratic_step
from dautool.model.weights import Weights

MOST_UNKNOWNS = 3000
"""The fit keeps dense matrices with a row and a column for each unknown."""
MOST_CELLS = 100_000_000
"""Compared items times unknowns."""
WEAK_SCALE = 2.5
"""Before any answer, a typical difference between two compared items is thought to be worth this many log-odds."""


@dataclass(frozen=True, eq=False)
class FitProblem:
    """The parameters z are (u, b) if `scaled`, and otherwise u alone, with b = 1. The weights are

        θ = centre + unit · (basis u) / b.

    A unit is so chosen that a change of 1 in u moves a typical compared pair by one log-odds. `basis` spans what the
    equations leave free. When known weights set the unit, τ = `known_unit` / b: logits and inequalities are then
    linear in (u, b), where they would not be in (θ, τ).
    """

    pairs: Pairs
    region: Region
    centre: Floats
    """(unknowns,): the middle of the prior, which is the allowed point nearest 0."""
    unit: Floats
    basis: Floats
    """(unknowns, free unknowns)"""
    used: Mask
    """(unknowns,): whether the two sides of some pair differ in this unknown."""
    pooled: Mask
    """(unknowns,): the `?` unknowns, which share one unit and one prior scale."""
    known_unit: float
    """The typical difference that known weights make to a pair. 0 if they make none."""
    logistic: Logistic

    @classmethod
    def of(cls, design: Design, weights: Weights, pairs: Pairs) -> FitProblem:
        _refuse_too_large(design, weights)
        region = region_of(weights.unknowns, weights.assumptions)
        table = pairs.relative(design.matrix.toarray())
        used = np.count_nonzero(table, axis=0) > 0
        anonymous = np.array([unknown.anonymous for unknown in weights.unknowns], dtype=bool)
        pooled = anonymous & used[anonymous].any()
        constant = pairs.relative(design.constant)
        known_unit = pairs.typical(constant)
        unit = _units(table, pairs, weights, used, pooled) * (known_unit or 1)
        _, directions, free = region.plane
        moves = directions * unit[free]
        centre = _centre(region, weights, unit, used)
        rows = table @ moves if region.equations else table * unit
        normals, limits = region.normals @ moves, np.maximum(region.limits - region.normals @ centre, 0)
        level = table @ centre + constant
        offset = level[pairs.first] - level[pairs.second]
        if known_unit:
            rows, offset = np.column_stack([rows, level]) / known_unit, np.zeros(len(pairs))
            normals, limits = np.column_stack([normals, -limits]), np.zeros(len(limits))
        contrasts, precision = Contrasts.of(pairs, rows), np.zeros((rows.shape[1], rows.shape[1]))
        logistic = Logistic(contrasts, offset, pairs.wins, pairs.losses, precision, normals, limits, known_unit > 0)
        return cls(pairs, region, centre, unit, moves / unit[:, None], used, pooled, known_unit, logistic)

    @property
    def scaled(self) -> bool:
        return self.logistic.scaled

    @property
    def loadings(self) -> Floats:
        """(unknowns, parameters): `basis`, with a column of zeros for b."""
        return np.pad(self.basis, ((0, 0), (0, int(self.scaled))))

    @cached_property
    def unseen(self) -> Floats:
        """(parameters, directions): an orthonormal basis of the moves that change no compared pair."""
        gram = self.logistic.contrasts.gram(np.sign(self.pairs.wins + self.pairs.losses))
        # Named weights are judged each by its own size. A `?` that is only reached after very many steps is unseen.
        size = np.sqrt(np.maximum(np.diag(gram), 1e-4))
        strength, directions = np.linalg.eigh(gram / np.outer(size, size))
        return np.linalg.qr(directions[:, strength < 1e-12 * strength.max(initial=1.0)] / size[:, None]).Q

    def weights(self, points: Floats) -> Floats:
        """θ for a point, or for each row of an array of points."""
        moved = self.unit * (points @ self.loadings.T)
        return self.centre + (moved / points[..., -1:] if self.scaled else moved)

    def jacobian(self, point: Floats) -> Floats:
        """(unknowns, parameters): ∂θ/∂z."""
        slope = self.unit[:, None] * self.loadings
        if self.scaled:
            slope[:, -1] = self.centre - self.weights(point)
            slope /= point[-1]
        return slope

    def with_chosen_prior(self, width: float = 1.0) -> tuple[Logistic, Mode]:
        """Choose the prior's two scales from the answers, and find the mode under `width` times those scales.

        One scale is for the pooled unknowns and one for the rest. Each is a fixed point of MacKay's evidence update
        s² = Σu² / (the number of parameters that the answers determine), with one imagined parameter of size
        `WEAK_SCALE` added. Without that one, a few inconclusive answers would give s = 0, and so false certainty.
        """
        loadings = self.loadings
        groups = [loadings[members].T @ loadings[members] for members in (self.pooled, ~self.pooled)]
        point = np.zeros(loadings.shape[1])
        if self.scaled:
            groups[1][-1, -1] = 1
            point[-1] = 1 / max(1.0, np.abs(self.logistic.contrasts.rows[:, -1]).max())

        def under(variances: Floats) -> Logistic:
            return replace(self.logistic, precision=groups[0] / variances[0] + groups[1] / variances[1])

        variances = np.full(2, (4 * WEAK_SCALE) ** 2)  # from the wide side, where no large weight is overlooked
        for _ in range(30):
            logistic = under(variances)
            mode = logistic.mode(point)
            point = mode.point
            learned = _inverse(logistic.precision) - _inverse(mode.hessian)
            determined = np.maximum([np.sum(learned * group) for group in groups] / variances, 0)
            sizes = np.array([point @ group @ point for group in groups])
            previous, variances = variances, (sizes + WEAK_SCALE**2) / (determined + 1)
            if np.allclose(variances, previous, rtol=0.02):
                break
        logistic = under(variances * width**2)
        return logistic, logistic.mode(point)


def _inverse(definite: Floats) -> Floats:
    diagonal = np.diag(definite)
    if np.count_nonzero(definite) == len(diagonal):
        return np.diag(1 / diagonal)
    return np.asarray(np.linalg.inv(definite), dtype=float)


def _units(table: Floats, pairs: Pairs, weights: Weights, used: Mask, pooled: Mask) -> Floats:
    """For each unknown, the amount that is worth 1 in a typical pair. It scales with the unit that the file uses."""
    unit = np.ones(len(used))
    for j in np.flatnonzero(used & ~pooled).tolist():
        unit[j] = 1 / pairs.typical(table[:, j])
    if pooled.any():
        differing = np.zeros(len(pairs))
        differing[pairs.answered] = 1
        squares = np.trace(Contrasts.of(pairs, table[:, pooled]).gram(differing))
        unit[pooled] = np.sqrt(len(pairs.answered) / squares)
    if (unseen := ~used & ~pooled).any() and len(weights.form):
        # No pair gives these a unit, so take the amount that would rival the model's other weights.
        coefficients = abs(weights.coefficients)
        others = np.abs(weights.constant.floats) + coefficients @ np.where(unseen, 0, unit)
        rival = np.max(others, where=np.isfinite(others), initial=1.0)
        largest = coefficients.max(axis=0).toarray().ravel()
        unit[unseen] = rival / np.where(largest > 0, largest, 1)[unseen]
    for j in np.flatnonzero(unseen).tolist():  # and bounds show what sizes the modeller has in mind
        bounds = weights.unknowns[j].low, weights.unknowns[j].high
        unit[j] = max(unit[j], *(abs(float(bound or 0)) / 4 for bound in bounds))
    return unit


def _centre(region: Region, weights: Weights, unit: Floats, used: Mask) -> Floats:
    """The allowed point nearest 0; for an unknown that only its two bounds speak of, nearest their middle."""
    wanted = np.zeros(len(unit))
    for j, unknown in enumerate(weights.unknowns):
        if not used[j] and unknown.low is not None and unknown.high is not None:
            wanted[j] = (unknown.low + unknown.high) / 2
    if not region.equations and (region.normals @ wanted <= region.limits).all():
        return wanted
    origin, directions, free = region.plane
    moves = directions * unit[free]
    basis, gap = moves / unit[:, None], (origin - wanted) / unit
    room = region.limits - region.normals @ origin
    return origin + moves @ quadratic_step(basis.T @ basis, basis.T @ gap, region.normals @ moves, room)


def _refuse_too_large(design: Design, weights: Weights) -> None:
    items, unknowns = design.matrix.shape
    if unknowns > MOST_UNKNOWNS or items * unknowns > MOST_CELLS:
        raise error(
            "too-many-unknowns",
            f"{counted(unknowns, 'unknown')} and {counted(items, 'compared item')} are too many for `direct`",
            weights.unknowns[-1].span,
            f"the limits are {MOST_UNKNOWNS:,} unknowns and {MOST_CELLS:,} for the product; "
            "let transitions share named weights in place of `?`",
        )
