"""Slow and literal versions of the definitions, and awkward instances, for the tests to compare with."""

from itertools import pairwise, permutations

import numpy as np
from scipy.optimize import linprog

from dautool.belief import Game, Prior, random_instance
from dautool.belief.instances import Instance


def q_values(game, belief, policy):
    """By value iteration, with −∞ on the padding."""
    value = np.zeros(game.states)
    for _ in range(400):
        q = np.einsum("sa,sabt->sb", policy, belief * (game.reward + game.discount * value))
        q = np.where(game.partner_can, q, -np.inf)
        value = q.max(axis=1)
    return q


def ragged_instance(seed, *, plain=True, beta=5.0, states=3):
    """States with different actions, which are not the first ones."""
    rng = np.random.default_rng(seed)
    agent_can, partner_can = rng.random((2, states, 3)) < 0.6
    agent_can[:, 1] = partner_can[:, 2] = agent_can[0, 0] = partner_can[0, 0] = True
    reward = random_instance((states, 3, 3), plain=plain, seed=seed).game.reward
    game = Game.of(reward, discount=0.9, beta=beta, agent_can=agent_can, partner_can=partner_can)
    return Instance(game, *Prior.of(game).random_beliefs(2, rng))


def prior_around(game, belief, kind, rng):
    """A prior of the given kind that the belief meets."""
    shape = belief.shape
    low, high = np.zeros(shape), np.ones(shape)
    if kind in ("lower", "all"):
        low = belief * rng.random(shape)
    if kind in ("upper", "all"):
        high = np.minimum(belief + 0.3 * rng.random(shape), 1)
    if kind in ("known", "all"):
        known = rng.random(shape[:3]) < 0.3
        low[known] = high[known] = belief[known]
    return Prior.of(game, low=low, high=high)


def gaps_of(game, observation):
    logs = np.log(observation.amounts[0])
    return (logs - logs.max(axis=1, keepdims=True)) / game.beta


def extreme_row(prior, row, costs):
    return linprog(
        costs, A_eq=[np.ones(len(costs))], b_eq=[1], bounds=list(zip(prior.low[row], prior.high[row], strict=True))
    ).x


def values_admitted(game, observation, prior, values, slack=1e-5):
    """By one linear program over the whole belief."""
    policy, gaps = observation.policies[0], gaps_of(game, observation)
    returns, size = game.reward + game.discount * values, game.reward.size
    terms = np.zeros((*gaps.shape, *returns.shape))
    for s, b in np.ndindex(gaps.shape):
        terms[s, b, s, :, b] = policy[s][:, None] * returns[s, :, b]
    terms, goal = terms.reshape(-1, size), (values[:, None] + gaps).ravel()
    sums = np.kron(np.eye(size // game.states), np.ones(game.states))
    solved = linprog(
        np.zeros(size),
        A_ub=np.vstack([terms, -terms]),
        b_ub=np.concatenate([goal + slack, slack - goal]),
        A_eq=sums,
        b_eq=np.ones(len(sums)),
        bounds=list(zip(prior.low.ravel(), prior.high.ravel(), strict=True)),
    )
    return solved.status == 0


def admitted_pairs(game, observation, prior):
    """The (worst, best) states of admissible values under plain rewards, by a linear program for each ranking."""
    policy, gaps, states = observation.policies[0], gaps_of(game, observation), game.states
    unit, pairs = np.eye(states), set()
    for order in permutations(range(states)):
        ranks = np.argsort(order).astype(float)
        terms = [unit[lower] - unit[higher] for lower, higher in pairwise(order)] + list(prior.value_terms)
        bounds = [0.0] * (states - 1) + list(prior.value_bounds)
        for (s, b), sign in ((place, sign) for place in np.ndindex(gaps.shape) for sign in (1, -1)):
            moves = sum(x * greedy_row(prior, (s, a, b), sign * ranks) for a, x in enumerate(policy[s]))
            terms.append(sign * (game.discount * moves - unit[s]))
            bounds.append(sign * (gaps[s, b] - policy[s] @ game.reward[s, :, b, 0]))
        if linprog(np.zeros(states), A_ub=terms, b_ub=np.array(bounds) + 1e-9, bounds=(None, None)).status == 0:
            pairs.add((order[0], order[-1]))
    return pairs


def greedy_row(prior, row, costs):
    entries = prior.low[row].copy()
    for t in np.argsort(costs):
        entries[t] += min(1 - entries.sum(), prior.high[row][t] - entries[t])
    return entries
