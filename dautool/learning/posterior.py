"""How sure the direct fit is: a normal approximation at the mode, cut down to the allowed weights."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dautool.arrays import Floats
from dautool.learning.logistic import Logistic, Mode, sigmoid
from dautool.learning.problem import FitProblem
from dautool.learning.sampling import truncated_normal
from dautool.learning.separation import Separation
from dautool.survey.answers import Answers

_MOST_PUSHED = 50
"""With more `?` unknowns than this, their shared scale is well known, and the prior's tail can be trusted."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """z ~ N(mean, root rootᵀ), given the problem's inequalities. Each part is worked out when it is first needed."""

    problem: FitProblem
    logistic: Logistic
    mode: Mode
    answers: Answers
    blind_scale: float = 1000.0
    """The spread of named weights, in their units, along a direction that changes no compared pair."""

    @classmethod
    def of(cls, problem: FitProblem, answers: Answers, prior_width: float = 1.0) -> Posterior:
        return cls(problem, *problem.with_chosen_prior(prior_width), answers)

    @cached_property
    def clustered(self) -> bool:
        return len(np.unique(self.answers.respondent[self.answers.respondent >= 0])) > 1

    @cached_property
    def separation(self) -> Separation | None:
        return Separation.of(self.logistic, self.mode)

    @cached_property
    def blind(self) -> Floats:
        """(parameters, directions): the moves of named weights alone that change no compared pair.

        The `?` unknowns are alike, so the seen ones tell the size of the rest. Nothing tells a named weight's size,
        and a verdict that hangs on it must not get its support from the prior.
        """
        problem = self.problem
        held = problem.loadings[problem.pooled]
        if problem.scaled:
            held = np.vstack([held, np.eye(held.shape[1])[-1]])
        overlap, directions = np.linalg.eigh((held @ problem.unseen).T @ (held @ problem.unseen))
        return np.asarray(problem.unseen @ directions[:, overlap < 1e-10])

    @cached_property
    def mean(self) -> Floats:
        """The mode, unless an inequality holds the mode back."""
        return self.mode.point - np.linalg.solve(self.mode.hessian, self.mode.gradient)

    @cached_property
    def root(self) -> Floats:
        root: Floats = np.linalg.inv(np.linalg.cholesky(self.mode.hessian)).T
        if self.clustered:
            root = root @ _clustering(self.problem, self.logistic, self.mode, self.answers, root)
        if self.blind.size:
            spread = self.blind_scale * max(1.0, np.abs(self.mode.point).max() / 10)
            root = np.linalg.qr(np.vstack([root.T, spread * self.blind.T])).R.T
        return root

    def std_error(self, seed: int) -> Floats:
        """By the delta method; but where only the inequalities confine a weight, the spread of its draws."""
        errors: Floats = np.hypot.reduce(self.problem.jacobian(self.mode.point) @ self.root, axis=1, initial=0)
        if self.blind.size and self.problem.region.inequalities:
            spread = self.draws(400, seed).std(axis=0)
            return np.where(spread < errors / 10, spread, errors)
        return errors

    def draws(self, count: int, seed: int) -> Floats:
        """(count, unknowns)"""
        return self.problem.weights(self.points(count, seed))

    def points(self, count: int, seed: int) -> Floats:
        """(count, parameters): draws of z."""
        problem = self.problem
        normals, limits = problem.logistic.normals, problem.logistic.limits
        _, _, free = problem.region.plane
        interior = ((np.array(problem.region.interior, dtype=float) - problem.centre) / problem.unit)[free]
        if problem.scaled:
            interior = np.append(interior, 1) * self.mode.point[-1]
            normals, limits = np.vstack([normals, -np.eye(len(interior))[-1]]), np.append(limits, 0)
        mode, interior = np.linalg.solve(self.root, (np.array([self.mode.point, interior]) - self.mean).T).T
        random = np.random.default_rng(seed)
        standard = truncated_normal(normals @ self.root, limits - normals @ self.mean, mode, interior, count, random)
        points = self.mean + standard @ self.root.T
        if np.count_nonzero(problem.pooled) > _MOST_PUSHED or self.separation is None:
            return points
        return self.separation.pushed(points, random)


def _clustering(problem: FitProblem, logistic: Logistic, mode: Mode, answers: Answers, root: Floats) -> Floats:
    """The `widening` for the respondents who are known. Each one's score is centred on their share of the total."""
    pairs, contrasts = problem.pairs, logistic.contrasts
    rows = np.flatnonzero(answers.respondent >= 0)
    people, person = np.unique(answers.respondent[rows], return_inverse=True)
    logit = logistic.logits(mode.point)
    win, lose = sigmoid(logit), sigmoid(-logit)
    count, pair, size = answers.count[rows], pairs.of_row[rows], len(people)
    residuals = csr_array((count * (pairs.share[rows] - win[pair]), (person, pair)), shape=(size, len(pairs)))
    scores = (residuals @ contrasts.incidence) @ contrasts.rows
    scores -= np.outer(np.bincount(person, count) / max(count.sum(), 1e-300), scores.sum(axis=0))
    return widening(root, scores.T @ scores, contrasts.gram(np.bincount(pair, count, len(pairs)) * win * lose), size)


def widening(root: Floats, scatter: Floats, replaced: Floats, people: int) -> Floats:
    """The factor by which `root`, with root rootᵀ = H⁻¹, widens when respondents and not answers are independent.

    This is the sandwich H⁻¹ (H − `replaced` + `scatter`) H⁻¹. `replaced` is the part of H that comes from G known
    respondents, and `scatter` is Σ s sᵀ over their scores, which gets scaled by G/(G − 1) and by the squared ratio of
    Student's 95% point to the normal one. It has rank below G and can be small by chance, so no direction is allowed
    to end up narrower than it began.
    """
    inflation = people / (people - 1) * student_ratio(people - 1) ** 2
    gains, directions = np.linalg.eigh(root.T @ (inflation * scatter - replaced) @ root)
    factor: Floats = (directions * np.sqrt(1 + np.maximum(gains, 0))) @ directions.T
    return factor


def student_ratio(freedom: int) -> float:
    """Student's 95% point over the normal one, to three digits, without the cost of importing scipy.special.

    One and two degrees of freedom have closed forms. The rest is the Cornish-Fisher expansion in 1/freedom.
    """
    z = 1.6448536269514722
    if freedom <= 2:
        return (math.tan(0.45 * math.pi) if freedom == 1 else 0.9 / math.sqrt(0.095)) / z
    terms = (
        (z**2 + 1) / 4,
        (5 * z**4 + 16 * z**2 + 3) / 96,
        (3 * z**6 + 19 * z**4 + 17 * z**2 - 15) / 384,
        (79 * z**8 + 776 * z**6 + 1482 * z**4 - 1920 * z**2 - 945) / 92160,
    )
    return 1 + math.fsum(term / float(freedom) ** power for power, term in enumerate(terms, 1))
