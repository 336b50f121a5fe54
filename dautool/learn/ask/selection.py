"""Picking the questions whose answers would explain the most of what is still open."""

from __future__ import annotations

import numpy as np

from dautool.arrays import Floats


def most_telling(chance: Floats, targets: Floats, appeal: Floats, respondents: int, count: int) -> list[int]:
    """Up to `count` different candidates, best first.

    `chance` (draws, candidates) is the share of people who would choose the left side, and `targets` (draws, targets)
    is what one wants to know. The share that is observed from m respondents is `chance` plus noise of variance
    E[p(1 − p)]/m. Predicting target t linearly from it removes cov(t, chance)² / (var(chance) + noise) of t's variance.
    Each step takes the candidate with the greatest sum of that, times its `appeal`, and then conditions all the
    covariances on it as a Kalman filter would, so that the next question asks something else.
    """
    draws = len(chance)
    # The floor stands for slips, which even an obvious question draws.
    noise = np.maximum((chance * (1 - chance)).mean(axis=0), 0.02) / respondents
    spread, goals = (((x - x.mean(axis=0)) / np.sqrt(draws)).astype(np.float32) for x in (chance, targets))
    variance = np.einsum("ij,ij->j", spread, spread)
    open_to_ask = variance > 1e-12
    cross = goals.T @ spread
    explained = np.zeros((min(count, len(variance)), len(variance)), dtype=np.float32)
    chosen: list[int] = []
    while len(chosen) < count and open_to_ask.any():
        gain = appeal * np.einsum("ij,ij->j", cross, cross) / (variance + noise)
        best = int(np.argmax(np.where(open_to_ask, gain, -1)))
        before, deviation = explained[: len(chosen)], float(np.sqrt(variance[best] + noise[best]))
        update = (spread[:, best] @ spread - before[:, best] @ before) / deviation
        cross -= np.outer(cross[:, best] / deviation, update)
        variance = np.maximum(variance - update**2, 0)
        explained[len(chosen)], open_to_ask[best] = update, False
        chosen.append(best)
    return chosen
