"""Fitting a belief by Gauss-Newton with Levenberg-Marquardt damping.

Each row is `Prior.scaled` of the exponentials of its logits, which is their softmax if the row has no bounds. The
objective adds three kinds of term:

- An exact observation gives ½Σe², where e is Q less the observed gaps, centred over the actions. The observed favourite
  is taken to be the best action, which makes e smooth.
- Counts give −Σ n ln ŷ, whose curvature is taken to be Fisher's. They come with the barrier −Σ ln P, without which
  the fit follows the noise.
- A constraint on values gives a squared hinge, whose weight rises until the constraint is met.

The Jacobian by the logits is never formed. Under each policy it is a dense map from δ (see `derivatives`) after a
block-diagonal map to δ, so its Gram matrix costs N·F² operations and not N·S·B·F².
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from dautool.arrays import Floats
from dautool.belief.derivatives import FreeEntries, centred, centred_spread, return_gradient, spread
from dautool.belief.game import Game, Observations
from dautool.belief.gaps import TOLERANCE, impossible, observed_gaps
from dautool.belief.losses import EXACT_WEIGHT, value_overshoot, weighted_amounts
from dautool.belief.prior import Prior
from dautool.belief.response import Solution, divergences, solve

PERFECT = 1e-13
"""An objective below this reproduces exact observations."""
_LOGIT_RANGE = 60.0
_LONGEST_STEP = 4.0
_PENALTIES = (1.0, 1e2, 1e4, 1e6, 1e8, 1e10)


@dataclass(frozen=True, eq=False)
class _Point:
    logits: Floats
    parts: Floats
    """(F,): each free entry's height above its floor."""
    belief: Floats
    solution: Solution
    errors: Floats
    overshoot: Floats
    misfit: float
    """The objective without the constraints on values."""

    def objective(self, penalty: float) -> float:
        return self.misfit + penalty * float((self.overshoot**2).sum()) / 2


@dataclass(frozen=True, eq=False)
class Run:
    belief: Floats
    objective: float
    steps: int
    converged: bool


class GaussNewton:
    """The problem, ready to be run from any start.

    A `push` (S, A, B, S) adds −push · P and weakens the barrier, to see how far counts let a belief go that way.
    """

    def __init__(self, game: Game, observations: Observations, prior: Prior, push: Floats | None = None) -> None:
        self.game, self.policies, self.prior = game, observations.policies, prior
        self.entries = FreeEntries(game, prior.free)
        self.gaps = observed_gaps(game, observations)
        self.pinned = (observations.exact & ~impossible(game, observations))[..., None]
        self.counts = weighted_amounts(observations) * ~self.pinned
        self.push = np.zeros(len(self.entries)) if push is None else push[self.entries.index]
        self.barrier = (1.0 if push is None else 0.02) * observations.counted.any()
        # e is in units of reward; βe is a log-odds, which keeps the damping and the stopping rule free of the unit.
        self.error_weight = game.beta**2 * (EXACT_WEIGHT if self.barrier else 1.0)
        favourite = np.eye(game.partner_can.shape[1], dtype=bool)[observations.amounts.argmax(axis=-1)]
        self.allowed = np.where(self.pinned, favourite, game.partner_can)
        self.stiffness = prior.stiffness[self.entries.index]

    def run(self, logits: Floats, steps: int, advance: Callable[[int], object] = lambda _: None) -> Run:
        """Descend from the logits (F,), for at most `steps` steps at each weight of the constraints on values."""
        point, taken = self._at(logits), 0
        for penalty in _PENALTIES:
            point, more, converged = self._descend(point, penalty * self.game.beta**2, steps, advance)
            taken += more
            if point.overshoot.max(initial=0) <= TOLERANCE / 2:
                break
        return Run(point.belief, point.misfit, taken, converged)

    def _descend(
        self, point: _Point, penalty: float, steps: int, advance: Callable[[int], object]
    ) -> tuple[_Point, int, bool]:
        damping, slow = 1.0, 0
        for step in range(steps):
            before = point.objective(penalty)
            if not self.barrier and before < 1e-18:
                return point, step, True
            gradient, curvature = self._quadratic(point, penalty)
            while True:
                trial = self._stepped(point, gradient, curvature, damping)
                if trial is not None and trial.objective(penalty) < before:
                    break
                damping *= 4
                if damping > 1e8 * (1 + curvature.diagonal().max()):
                    return point, step, True
            point, damping = trial, max(damping / 8, 1e-14)
            advance(1)
            gain = before - point.objective(penalty)
            # Entries that belong on a bound only creep towards it, so a perfect fit need not go on to the last digit.
            enough = max(1e-4, 1e-6 * before) if self.barrier else before * (0.5 if before < PERFECT else 1e-4)
            slow = slow + 1 if gain < enough else 0
            if slow == 3:
                return point, step + 1, True
        return point, steps, False

    def _stepped(self, point: _Point, gradient: Floats, curvature: Floats, damping: float) -> _Point | None:
        system = curvature.copy()
        system.flat[:: len(system) + 1] += damping
        try:
            factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        except LinAlgError:
            return None
        step = cho_solve(factor, gradient, check_finite=False)
        # A long step would pin entries to their bounds, where the logits no longer move them.
        return self._at(point.logits - step * min(1, _LONGEST_STEP / max(abs(step).max(), 1e-300)))

    def _at(self, logits: Floats) -> _Point:
        game, entries = self.game, self.entries
        logits = np.maximum(logits - np.maximum.reduceat(logits, entries.row_start)[entries.row], -_LOGIT_RANGE)
        above = self.prior.scaled(entries.scattered(np.exp(logits)))
        belief, parts = self.prior.floor + above, above[entries.index]
        solution = solve(game, belief, self.policies, self.allowed)
        errors = centred(solution.q - self.gaps, game.partner_can) * self.pinned
        misfit = self.error_weight * (errors**2).sum() / 2 + divergences(self.counts, solution.log_response).sum()
        misfit -= self.barrier * np.log(self._rates(parts)).sum() + self.push @ parts
        return _Point(logits, parts, belief, solution, errors, value_overshoot(self.prior, solution.value), misfit)

    def _rates(self, parts: Floats) -> Floats:
        """(F,): w, such that a row's derivative by its logits is diag(w) − wwᵀ/Σw."""
        return parts * np.maximum(1 - self.stiffness * parts, 1e-16)

    def _quadratic(self, point: _Point, penalty: float) -> tuple[Floats, Floats]:
        """The gradient (F,) and the lower triangle of the curvature (F, F) by the logits."""
        entries = self.entries
        by_return, return_curvature = self._by_return(point, penalty)
        rates = self._rates(point.parts)
        shares = rates / entries.row_sums(rates)
        returns = entries.returns(self.policies, point.solution.value)
        slopes = rates * (returns - entries.row_sums(returns * shares))
        gradient = (slopes * by_return[:, entries.block]).sum(axis=0)
        gradient -= rates * (self.push - entries.row_sums(self.push * shares))
        curvature = np.zeros((len(entries), len(entries)))
        blocks, firsts, sizes = np.unique(entries.block, return_index=True, return_counts=True)
        for block, first, size in zip(blocks, firsts, sizes, strict=True):
            own, upto = slice(first, first + size), slice(first + size)
            curvature[own, upto] = slopes[:, own].T @ (
                return_curvature[:, block, entries.block[upto]] * slopes[:, upto]
            )
        if self.barrier:
            filled = self.stiffness * point.parts
            pull, bend = 2 * filled - 1, (1 - filled) ** 2 + filled**2
            gradient += self.barrier * (pull - shares * entries.row_sums(pull))
            for first, last in zip(entries.row_start, [*entries.row_start[1:], len(entries)], strict=True):
                own = slice(first, last)
                centring = np.eye(last - first) - shares[own]
                curvature[own, own] += self.barrier * centring.T @ (bend[own, None] * centring)
        return gradient, curvature

    def _by_return(self, point: _Point, penalty: float) -> tuple[Floats, Floats]:
        """The gradient (N, S·B) and the curvature (N, S·B, S·B) by δ."""
        solution, terms, beta = point.solution, self.prior.value_terms, self.game.beta
        response, totals = solution.response, self.counts.sum(axis=-1, keepdims=True)
        by_q = self.error_weight * point.errors + beta * (response * totals - self.counts)
        gradient = return_gradient(solution, by_q, penalty * point.overshoot @ terms).reshape(len(by_q), -1)
        of_q, of_value = spread(solution)
        from_errors = np.sqrt(self.error_weight) * centred_spread(solution, of_q) * self.pinned[..., None]
        from_counts = beta * np.sqrt(totals * response)[..., None] * (of_q - response[:, :, None, :] @ of_q)
        from_values = np.sqrt(penalty) * (point.overshoot > 0)[..., None] * (terms @ of_value)
        root = np.concatenate([(from_errors + from_counts).reshape(*gradient.shape, -1), from_values], axis=1)
        return gradient, root.swapaxes(1, 2) @ root
