"""The belief commands, on a random game with a simulated partner."""

import numpy as np

from benchmarks.growth.case import Case
from benchmarks.growth.models import HEAD, saved
from dautool.belief import random_instance, respond

USUAL = {"states": 3, "policies": 6}


def game(folder, states, policies):
    """Each agent has two actions. The candidate `held` is the belief that the partner acts on."""
    case = random_instance((states, 2, 2))
    shares = np.random.default_rng(0).integers(1, 100, (policies, states))
    seen = respond(case.game, case.belief, np.stack([shares, 100 - shares], axis=-1) / 100)
    lines = [*HEAD, "agent robot", "partner human softmax 5", "optimal expected", "query q: O[human cstit: does(b0)]"]
    for (q, a, b, t), p in np.ndenumerate(case.truth):
        step = f"s{q} -[a{a}, b{b}]-> s{t}"
        lines += [f"{step} : {case.game.reward[q, a, b, t]:.12f} @ {p:.12f}"]
        lines += [f"candidate held: {step} @ {case.belief[q, a, b, t]:.12f}"]
    for (k, q), share in np.ndenumerate(shares):
        lines += [f"policy p{k} at s{q} {{a0: {share}/100, a1: {100 - share}/100}}"]
        lines += [f"observed p{k} at s{q} {{b0: {seen[k, q, 0]:.12f}, b1: {seen[k, q, 1]:.12f}}}"]
    return saved(folder, lines)


def on(command, unit):
    return Case(command, unit, USUAL[unit], lambda folder, n: [*command.split(), game(folder, **USUAL | {unit: n})])


CASES = [
    on("belief choose", "policies"),
    on("belief choose", "states"),
    on("belief fit", "policies"),
    on("belief fit", "states"),
    on("belief predict --belief held", "states"),
    on("belief plan --belief held", "states"),
    on("belief equivalent", "policies"),
    on("belief admissible", "policies"),
    on("belief rewards", "policies"),
    on("belief rewards", "states"),
    on("check --under p0 --belief held", "states"),
    on("check --under p0 --belief fitted", "policies"),
]
