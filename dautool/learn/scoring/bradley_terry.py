"""Bradley-Terry scores s = log β, for P(i over j) = σ(s_i − s_j), by Newton's method on the compared pairs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array

from dautool.arrays import Floats, Ints
from dautool.graph.digraph import Digraph
from dautool.graph.groups import starts
from dautool.learn.contrasts import Pairs
from dautool.learn.logistic import sigmoid
from dautool.learn.scoring.laplacian import solve_laplacian
from dautool.survey.answers import Answers

PRIOR_SCALE = 2.5
"""Where the likelihood has no maximum, each score has a normal prior with this standard deviation."""
MOST_ITEMS_WITH_ERRORS = 2000
"""Standard errors need a dense matrix with a row and a column for each item."""

_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class BradleyTerry:
    """The scores of each group of linked items sum to 0."""

    pairs: Pairs
    score: Floats
    component: Ints
    """(items,): the strongly connected component in the graph of who has beaten whom."""
    penalty: float
    """The prior's precision. It is 0 whenever the likelihood has a maximum."""
    converged: bool

    def covariance_root(self, answers: Answers) -> Floats:
        """(items, items): R with RRᵀ the covariance of the centred scores, allowing for known respondents."""
        pairs = self.pairs
        logit = self.score[pairs.first] - self.score[pairs.second]
        win, lose = sigmoid(logit), sigmoid(-logit)
        hessian = _dense_laplacian(pairs, (pairs.wins + pairs.losses) * win * lose)
        hessian[np.diag_indices(pairs.items)] = _held(pairs, np.diag(hessian), self.penalty)
        root = linalg.solve_triangular(np.linalg.cholesky(hessian), np.eye(pairs.items), lower=True).T
        root = _centred(pairs, root)
        rows = np.flatnonzero(answers.respondent >= 0)
        people, person = np.unique(answers.respondent[rows], return_inverse=True)
        if len(people) < 2:
            return root
        pair, count = pairs.of_row[rows], answers.count[rows]
        residual = count * (pairs.share[rows] - win[pair])
        ends = np.tile(person, 2), np.concatenate([pairs.first[pair], pairs.second[pair]])
        pulls = csr_array((np.concatenate([residual, -residual]), ends), shape=(len(people), pairs.items))
        total = pulls.sum(axis=0)
        scatter = (pulls.T @ pulls).toarray() - np.outer(total, total) / len(people)
        replaced = _dense_laplacian(pairs, np.bincount(pair, count, len(pairs)) * win * lose)
        return root @ _widening(root, scatter, replaced, len(people))

    def group_shifts(self, count: int, random: np.random.Generator) -> Floats:
        """(count, items): draws of the levels of groups that no answer links, about which only the prior speaks."""
        anchors, group = np.unique(self.pairs.anchor, return_inverse=True)
        levels = random.normal(0, PRIOR_SCALE, (count, len(anchors)))
        return (levels - levels.mean(axis=1, keepdims=True))[:, group]


def _widening(root: Floats, scatter: Floats, replaced: Floats, people: int) -> Floats:
    from scipy.special import ndtri, stdtrit

    inflation = people / (people - 1) * (stdtrit(people - 1, 0.95) / ndtri(0.95)) ** 2
    gains, directions = linalg.eigh(root.T @ (inflation * scatter - replaced) @ root)
    return np.asarray((directions * np.sqrt(1 + np.maximum(gains, 0))) @ directions.T)


def beaten_graph(pairs: Pairs) -> Digraph:
    """An edge from i to j wherever some answer prefers i to j."""
    won, lost = pairs.wins > 0, pairs.losses > 0
    winner = np.concatenate([pairs.first[won], pairs.second[lost]])
    return Digraph(pairs.items, winner, np.concatenate([pairs.second[won], pairs.first[lost]]))


def bradley_terry(pairs: Pairs) -> BradleyTerry:
    """The likelihood has a maximum just if every answer lies on a cycle of wins (Zermelo's condition)."""
    beaten = beaten_graph(pairs)
    component = beaten.components()
    penalty = 0.0 if (component[beaten.source] == component[beaten.target]).all() else PRIOR_SCALE**-2
    first, second, size = pairs.first, pairs.second, pairs.items
    row_start, total = starts(np.bincount(first, minlength=size)), pairs.wins + pairs.losses

    def loss(score: Floats) -> float:
        logit = score[first] - score[second]
        misfit = pairs.wins @ np.logaddexp(0, -logit) + pairs.losses @ np.logaddexp(0, logit)
        return float(misfit + penalty * score @ score / 2)

    score, moved = np.zeros(size), np.inf
    for _ in range(_MOST_STEPS):
        odds = np.exp(np.clip(score[first] - score[second], -300, 300))
        lose = 1 / (1 + odds)
        win = odds * lose
        pull, curvature = pairs.wins * lose - pairs.losses * win, total * win * lose
        ascent = np.bincount(first, pull, size) - np.bincount(second, pull, size) - penalty * score
        diagonal = _held(pairs, np.bincount(first, curvature, size) + np.bincount(second, curvature, size), penalty)
        step = solve_laplacian(csr_array((curvature, second, row_start), shape=(size, size)), diagonal, ascent)
        previous, moved = moved, float(np.abs(step[first] - step[second]).max(initial=0))
        # A step that moves no pair by more than one log-odds changes the curvature too little to overshoot.
        length = min(1.0, 10 / moved) if moved else 1.0
        if moved > 1:
            before = loss(score)
            while length * moved > 1 and loss(score + length * step) > before - 1e-4 * length * (ascent @ step):
                length /= 2
        score = score + length * step
        if moved < 1e-7 or previous <= moved < 1e-5:
            break
    return BradleyTerry(pairs, _centred(pairs, score), component, penalty, moved < 1e-5)


def _held(pairs: Pairs, diagonal: Floats, penalty: float) -> Floats:
    """The Hessian's diagonal. With no prior, one item of each group is tied down, which changes no difference."""
    held = diagonal * (1 + 1e-15) + penalty
    if not penalty:
        held[pairs.anchor] = 2 * held[pairs.anchor] + (held[pairs.anchor] == 0)
    return held


def _centred(pairs: Pairs, values: Floats) -> Floats:
    """Each item's value, or row of values, less the mean of its group."""
    share = 1 / np.bincount(pairs.anchor)[pairs.anchor]
    means = csr_array((share, (pairs.anchor, np.arange(pairs.items))), shape=(pairs.items, pairs.items)) @ values
    return np.asarray(values - means[pairs.anchor], dtype=float)


def _dense_laplacian(pairs: Pairs, weight: Floats) -> Floats:
    links = np.zeros((pairs.items, pairs.items))
    links[pairs.first, pairs.second] = links[pairs.second, pairs.first] = weight
    return np.diag(links.sum(axis=1)) - links
