"""The belief commands, on a random game with a simulated partner."""

import numpy as np

from benchmarks.growth.case import Case
from benchmarks.growth.models import HEAD, saved
from dautool.belief import random_instance, respond

USUAL = {"states": 3, "policies": 6}


def game(folder, states, policies):
    """Each agent has two actions, and each pair of them three outcomes. The partner acts on the candidate `held`."""
    random, rules = np.random.default_rng(0), random_instance((states, 2, 2)).game
    lines = [*HEAD, "agent robot", "partner human softmax 5", "optimal expected", "query q: O[human cstit: does(b0)]"]
    belief = np.zeros(rules.reward.shape)
    for q, a, b in np.ndindex(states, 2, 2):
        targets = (q + 1 + np.append(0, 1 + random.choice(states - 1, 2, replace=False))) % states
        belief[q, a, b, targets] = 0.2, 0.3, 0.5
        for t, p in zip(targets, (0.6, 0.3, 0.1), strict=True):
            step = f"s{q} -[a{a}, b{b}]-> s{t}"
            lines += [f"{step} : {rules.reward[q, a, b, t]} @ {p}", f"candidate held: {step} @ {belief[q, a, b, t]}"]
    shares = random.integers(1, 100, (policies, states))
    seen = respond(rules, belief, np.stack([shares, 100 - shares], axis=-1) / 100)
    for (k, q), share in np.ndenumerate(shares):
        lines += [f"policy p{k} at s{q} {{a0: {share}/100, a1: {100 - share}/100}}"]
        lines += [f"observed p{k} at s{q} {{b0: {seen[k, q, 0]:.12f}, b1: {seen[k, q, 1]:.12f}}}"]
    return saved(folder, lines)


def on(command, unit):
    return Case(command, unit, USUAL[unit], lambda folder, n: [*command.split(), game(folder, **USUAL | {unit: n})])


CASES = [
    on("belief choose", "states"),
    on("belief fit", "policies"),
    on("belief fit", "states"),
    on("belief predict --belief held", "states"),
    on("belief plan --belief held", "states"),
    on("belief equivalent", "policies"),
    on("belief admissible", "policies"),
    on("belief rewards", "states"),
    on("check --under p0 --belief held", "states"),
]
