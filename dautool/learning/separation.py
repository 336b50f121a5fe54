"""Answers that all go one way, so that ever larger weights fit them ever better."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from dautool.arrays import Floats, Mask
from dautool.learning.logistic import Logistic, Mode, sigmoid
from dautool.learning.sampling import truncated_normal

_SURE = 10
"""Log-odds beyond which a pair no longer holds the weights back."""
_FARTHEST = 100.0
"""A pushed draw moves between 1 and this many times the mode's own size."""
_DIRECTIONS = 100
_MOST_CONE_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class Separation:
    """The likelihood has no maximum: it rises for ever along `direction`."""

    logistic: Logistic
    mode: Floats
    direction: Floats
    runaway: Mask
    """(pairs,): unanimous pairs that `direction` makes ever more certain."""
    firm: Mask
    """(pairs,): those that hold the weights in place."""

    @classmethod
    def of(cls, logistic: Logistic, mode: Mode) -> Separation | None:
        """Finds what keeps moving as the prior is taken away. A bound that soon stops it counts as a maximum."""
        unanimous = (logistic.wins == 0) != (logistic.losses == 0)
        if not unanimous.any() or not mode.point.size or _has_maximum(logistic, mode, unanimous):
            return None
        near = replace(logistic, precision=logistic.precision * 1e-3).mode(mode.point).point
        far = replace(logistic, precision=logistic.precision * 1e-6).mode(near).point
        margin = np.sign(logistic.wins - logistic.losses) * logistic.logits(far)
        sure = unanimous & (margin > _SURE)
        runaway = sure & (margin - np.abs(logistic.logits(near)) > 3)
        if not runaway.any() or np.abs(far - near).max() < 0.1:
            return None
        return cls(logistic, mode.point, far - near, runaway, ~sure & (logistic.wins + logistic.losses > 0))

    def pushed(self, points: Floats, random: np.random.Generator) -> Floats:
        """Draws (count, parameters), with half of those that get every runaway pair right moved far out.

        The likelihood is flat out there, so only a Gaussian prior's thin tail would keep the draws near the mode, and
        a verdict that hangs on the size of a weight would get its support from that alone. A push changes no pair's
        winner, so the support for what the answers do say stays as it was.
        """
        logistic, runaway = self.logistic, np.flatnonzero(self.runaway)
        side = np.sign(logistic.wins - logistic.losses)[runaway, None]
        margins = side * (logistic.contrasts.incidence[runaway] @ logistic.contrasts.rows)
        agreeing = np.flatnonzero(random.random(len(points)) < 0.5)
        for block in np.array_split(np.arange(len(runaway)), 1 + len(runaway) // 1000):
            logit = margins[block] @ points[agreeing].T + side[block] * logistic.offset[runaway[block], None]
            agreeing = agreeing[(logit > 0).all(axis=0)]
        if not len(agreeing):
            return points
        ways = random.choice(self._directions(margins, random), len(agreeing))
        ways *= max(1.0, float(np.linalg.norm(self.mode))) / np.linalg.norm(ways, axis=1, keepdims=True)
        start = points[agreeing]
        normals, slack = logistic.normals, logistic.limits - start @ logistic.normals.T
        if logistic.scaled:  # τ stays finite
            normals, slack = np.vstack([normals, -np.eye(len(self.mode))[-1]]), np.hstack([slack, start[:, -1:] * 0.9])
        rate = ways @ normals.T
        room = np.divide(slack, rate, out=np.full(rate.shape, np.inf), where=rate > 0).min(axis=1, initial=np.inf)
        length = _FARTHEST ** random.random(len(start))
        length = np.where(length < room, length, np.clip(room, 0, _FARTHEST) * random.random(len(start)))
        moved = points.copy()
        moved[agreeing] += length[:, None] * ways
        return moved

    def _directions(self, margins: Floats, random: np.random.Generator) -> Floats:
        """Rows from the cone of moves that leave the firm pairs as they are, and harm no runaway pair."""
        strength, axes = np.linalg.eigh(self.logistic.contrasts.gram(self.firm.astype(float)))
        free: Floats = axes[:, strength <= 1e-12 * strength.max()]
        normals, inside = -margins @ free, self.direction @ free
        if not (normals @ inside < 0).all():
            return self.direction[None]
        if normals.size > _MOST_CONE_CELLS:  # so many faces leave little but the one direction
            return np.array([free @ inside])
        return truncated_normal(normals, np.zeros(len(normals)), 0 * inside, inside, _DIRECTIONS, random) @ free.T


def _has_maximum(logistic: Logistic, mode: Mode, unanimous: Mask) -> bool:
    """A cheap proof that the likelihood alone has a maximum.

    Residuals less their linear change under a Newton step are orthogonal to X. If the step moves no unanimous pair by
    a whole log-odds they keep their signs, and then no direction improves all such pairs at once.
    """
    logit = logistic.logits(mode.point)
    score = logistic.contrasts.summed(logistic.wins * sigmoid(-logit) - logistic.losses * sigmoid(logit))
    step = np.linalg.lstsq(mode.information, score, rcond=1e-14)[0].astype(float)
    return bool(np.abs(logistic.contrasts.times(step)[unanimous]).max() < 0.5)
