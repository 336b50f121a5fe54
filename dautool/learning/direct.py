"""The `direct` method: fit the weights to the answers themselves, by P(i over j) = σ((v_i − v_j) / τ)."""

from __future__ import annotations

from functools import cache, partial

import numpy as np

from dautool.diagnostics import Log
from dautool.learning.contrasts import Pairs
from dautool.learning.design import Design
from dautool.learning.fit import DIRECT, Fit, NoiseScale
from dautool.learning.gaps import Gaps
from dautool.learning.holdout import cross_validate
from dautool.learning.posterior import Posterior
from dautool.learning.problem import FitProblem
from dautool.model.weights import Weights
from dautool.survey.answers import Answers


def fit_direct(
    design: Design, weights: Weights, answers: Answers, log: Log | None, seed: int = 0, prior_width: float = 1.0
) -> Fit:
    """The posterior mode, and what surrounds it. Without a `log`, the work of finding warnings is saved."""
    pairs = Pairs.of(answers)
    problem = FitProblem.of(design, weights, pairs)
    posterior = Posterior.of(problem, answers, prior_width)
    logistic, mode = posterior.logistic, posterior.mode
    if log is not None:
        Gaps(posterior, weights, log).report(design)
    noise_scale, scale = None, problem.unit
    if problem.scaled:
        tau = problem.known_unit / mode.point[-1]
        noise_scale = NoiseScale(float(tau), float(tau * np.linalg.norm(posterior.root[-1]) / mode.point[-1]))
        scale = scale / mode.point[-1]
    # No log-concave distribution between two bounds is more spread out than the uniform one.
    ranges = [np.inf if u.low is None or u.high is None else float(u.high - u.low) for u in weights.unknowns]
    return Fit(
        DIRECT,
        problem.region.exact(problem.weights(mode.point), scale),
        np.minimum(posterior.std_error(seed), np.array(ranges) / np.sqrt(12)),
        draws=partial(posterior.draws, seed=seed),
        held_out=cache(partial(cross_validate, logistic, mode.point, pairs, answers, seed)),
        noise_scale=noise_scale,
        clustered=posterior.clustered,
    )
