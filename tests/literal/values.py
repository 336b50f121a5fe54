"""Values and probabilities straight from their definitions: in fractions, by trying every positional strategy."""

import math
from fractions import Fraction
from itertools import product


def weight(robot, edge):
    return edge.weight if edge.weight is not None else Fraction(0) if robot.discount else math.inf


def value_after(robot, edges, rest):
    """The value of an execution that takes the edges, and then is worth `rest`."""
    for edge in reversed(edges):
        rest = weight(robot, edge) + robot.discount * rest if robot.discount else min(weight(robot, edge), rest)
    return rest


def following(robot, edge_of, state):
    """The value of taking `edge_of[q]` in each state q."""
    seen = []
    while state not in seen:
        seen.append(state)
        state = edge_of[state].target
    path, entry = [edge_of[s] for s in seen], seen.index(state)
    once = value_after(robot, path[entry:], 0 if robot.discount else math.inf)
    return value_after(
        robot, path[:entry], once / (1 - robot.discount ** len(path[entry:])) if robot.discount else once
    )


def strategies(robot, options):
    return [dict(zip(robot.states, pick, strict=True)) for pick in product(*(options(s) for s in robot.states))]


def choices(robot):
    """The outcomes of each (state, action)."""
    found = {}
    for edge in robot.edges:
        found.setdefault((edge.source, edge.action), []).append(edge)
    return found


def state_extremes(robot):
    """The least and the greatest value of the executions from each state."""
    plays = strategies(robot, lambda s: [edge for edge in robot.edges if edge.source == s])
    values = {s: [following(robot, play, s) for play in plays] for s in robot.states}
    return {s: min(values[s]) for s in values}, {s: max(values[s]) for s in values}


def compared_values(robot):
    """The game value or the expected value of each choice."""
    outcomes = choices(robot)
    policies = strategies(robot, lambda s: [choice for choice in outcomes if choice[0] == s])
    if robot.criterion == "worst_case":
        replies = [strategies(robot, lambda s, policy=policy: outcomes[policy[s]]) for policy in policies]
        best = {s: max(min(following(robot, play, s) for play in plays) for plays in replies) for s in robot.states}
        return {c: min(value_after(robot, [e], best[e.target]) for e in edges) for c, edges in outcomes.items()}
    solved = [
        solve({
            s: (sum(e.probability * weight(robot, e) for e in outcomes[policy[s]]),
                [(e.target, e.probability * robot.discount) for e in outcomes[policy[s]]])
            for s in robot.states
        })
        for policy in policies
    ]  # fmt: skip
    best = {s: max(values[s] for values in solved) for s in robot.states}
    return {c: sum(e.probability * value_after(robot, [e], best[e.target]) for e in es) for c, es in outcomes.items()}


def solve(equations):
    """x[s] = constant + Σ factor·x[t], by Gauss-Jordan elimination."""
    names = list(equations)
    rows = [
        [Fraction(s == t) - sum(f for u, f in terms if u == t) for t in names] + [Fraction(constant)]
        for s, (constant, terms) in equations.items()
    ]
    for i in range(len(names)):
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for k in range(len(names)):
            if k != i:
                rows[k] = [x - rows[k][i] * y for x, y in zip(rows[k], rows[i], strict=True)]
    return {s: row[-1] for s, row in zip(names, rows, strict=True)}


def winners(criterion, intervals):
    """The optimal ones among choices with the intervals (low, high)."""

    def beats(other, own):
        if criterion == "dominance":
            return other[0] > own[1]
        if criterion == "weak_dominance":
            return other[0] >= own[1] and other[1] > own[0]
        return other[1] > own[1]

    return {c for c, own in intervals.items() if not any(d[0] == c[0] and beats(x, own) for d, x in intervals.items())}


def until_probabilities(robot, allowed, meanwhile, goal, bound, pick):
    """For each choice, the least or greatest (`pick`) probability, when later choices are among `allowed`."""
    outcomes = choices(robot)

    def step(later):
        return {
            (s, a): 1 if s in goal else sum(e.probability * later[e.target] for e in edges) * (s in meanwhile)
            for (s, a), edges in outcomes.items()
        }

    if bound is not None:
        now = step(dict.fromkeys(robot.states, 0))
        for _ in range(bound):
            now = step({s: pick(now[c] for c in allowed if c[0] == s) for s in robot.states})
        return now
    solved = []
    for policy in strategies(robot, lambda s: [c for c in allowed if c[0] == s]):
        hopeful = set(goal)
        for _ in robot.states:
            hopeful |= {s for s in meanwhile if any(e.target in hopeful for e in outcomes[policy[s]])}
        moving = {s: [(e.target, e.probability) for e in outcomes[policy[s]]] for s in hopeful - set(goal)}
        solved.append(solve({s: (s in goal, moving.get(s, [])) for s in robot.states}))
    return step({s: pick(values[s] for values in solved) for s in robot.states})
