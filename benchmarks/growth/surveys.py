"""Commands on a model whose weights are learned from simulated answers."""

import numpy as np

from benchmarks.growth.case import Case
from benchmarks.growth.models import HEAD, saved

USUAL = {"states": 100, "unknowns": 10, "traces": 100, "answers": 2000, "respondents": 20}


def answer_sheet(folder, values, answers, respondents):
    """Answers about random pairs of the items `t0`, `t1`, ..., which have the given values."""
    random = np.random.default_rng(0)
    left = random.integers(len(values), size=answers)
    right = (left + random.integers(1, len(values), size=answers)) % len(values)
    won = random.logistic(size=answers) < (values[left] - values[right]) / values.std()
    rows = enumerate(zip(np.where(won, left, right), np.where(won, right, left), strict=True))
    lines = [f"p{k % respondents},t{winner},t{loser}" for k, (winner, loser) in rows]
    return saved(folder, ["respondent,winner,loser", *lines], "answers.csv")


def surveyed(folder, states, unknowns, traces, answers, respondents):
    """Each state has three actions, whose weights are sums over two unknowns. A trace has two steps."""
    random = np.random.default_rng(0)
    target, used = random.integers(states, size=(states, 3)), random.integers(unknowns, size=(states, 3, 2))
    target[:, 0] = np.roll(np.arange(states), -1)
    used[..., 0] = np.arange(3 * states).reshape(states, 3) % unknowns
    worth = random.uniform(-3, 3, unknowns)[used] @ [2, -1]
    lines = [*HEAD, "optimal best_case", 'comparisons "answers.csv"', *(f"weight w{j}" for j in range(unknowns))]
    lines += [f"state s{q} {{safe}}" for q in range(states) if q % 5]
    lines += [f"s{q} -[a{a}]-> s{t} : 2*w{used[q, a, 0]} - w{used[q, a, 1]}" for (q, a), t in np.ndenumerate(target)]
    q, (a, b) = random.integers(states, size=traces), random.integers(3, size=(2, traces))
    r = target[q, a]
    lines += [f"trace t{k} = s{q[k]} -[a{a[k]}]-> s{r[k]} -[a{b[k]}]-> s{target[r[k], b[k]]}" for k in range(traces)]
    answer_sheet(folder, worth[q, a] + 0.9 * worth[r, b], answers, respondents)
    return saved(folder, [*lines, "query next: O[robot cstit: X safe]", "query keeps: O[robot sstit: G<=3 safe]"])


def on(command, unit, **sizes):
    """The command on a surveyed model. `unit` is what grows, and `sizes` are those that differ from `USUAL`."""
    (first, *rest), sizes = command.split(), USUAL | sizes
    return Case(command, unit, sizes[unit], lambda folder, n: [first, surveyed(folder, **sizes | {unit: n}), *rest])


def rank(method):
    def prepare(folder, items):
        values = np.random.default_rng(1).normal(size=items)
        return ["rank", answer_sheet(folder, values, 20 * items, 100), "--method", method]

    return Case(f"rank --method {method}", "items, 20 answers each", 500, prepare)


def questions(folder, count):
    return ["ask", surveyed(folder, **USUAL), "-n", count, "-o", folder / "round"]


def simulate(folder, answers):
    return ["simulate", "-o", folder, "--answers", answers]


def simulate_model(folder, states):
    return ["simulate", "-o", folder, "--states", states, "--answers", 1000]


def experiment(folder, data_sets):
    return ["experiment", "states", "--values", 6, "--data-sets", data_sets, "-o", folder]


CASES = [
    on("learn", "answers", answers=20_000),
    on("learn", "unknowns", unknowns=30, traces=1000, answers=10_000),
    on("learn", "respondents", respondents=1000, answers=20_000),
    on("learn", "traces", traces=300, answers=10_000),
    on("learn", "states"),
    on("learn --method bradley-terry", "answers", answers=20_000),
    *map(rank, ("bradley-terry", "borda", "d-comp", "s-comp")),
    on("obligations", "states", states=30),
    on("sensitivity", "respondents", states=20),
    on("sensitivity", "answers", states=20),
    on("sensitivity", "states", states=20),
    on("certify", "states", states=10, unknowns=4),
    on("certify", "answers", states=10, unknowns=4),
    on("ask", "states"),
    on("ask", "unknowns"),
    Case("ask", "questions", 15, questions),
    Case("simulate", "answers", 20_000, simulate),
    Case("simulate", "states", 10, simulate_model),
    Case("experiment", "data sets", 3, experiment),
]
