"""Commands on a model with known weights."""

from benchmarks.growth import models
from benchmarks.growth.case import Case
from benchmarks.growth.models import saved


def on(command, unit, size, text):
    """The command, with the file that `text(size)` gives after its first word."""
    first, *rest = command.split()
    return Case(command, unit, size, lambda folder, n: [first, saved(folder, text(n)), *rest])


def under_min(states):
    return models.graph(states).replace("discounted 0.9", "min")


def untidy(lines):
    return [f"s{k:06} -[go]-> s{k + 1:06}" + " " * (k % 2) for k in range(lines)]


def diff(folder, states):
    old = models.graph(states)
    return ["diff", saved(folder, old, "old.dau"), saved(folder, old.replace("discounted 0.9", "discounted 0.5"))]


def report(folder, states):
    return ["report", saved(folder, models.graph(states)), "-o", folder / "review.html"]


CASES = [
    on("check", "states, random graph", 2000, models.graph),
    on("check --json", "states, random graph", 2000, models.graph),
    on("check --format sarif", "steps of a counterexample", 3000, models.corridor),
    on("check", "states, chain", 5000, models.chain),
    on("check", "states, under `min`", 2000, under_min),
    on("check", "states, from rules", 10_000, models.grid),
    on("check --json", "states, from rules", 2500, models.grid),
    Case("check", "states, from DRN", 5000, lambda folder, n: ["check", models.drn_import(folder, n)]),
    Case("check", "states, from PRISM", 10_000, lambda folder, n: ["check", models.prism_import(folder, n)]),
    on("check --json", "actions of one state", 3000, models.fan),
    on("check --json", "outcomes of one action", 3000, models.spray),
    on("check", "steps of a counterexample", 3000, models.corridor),
    on("check --json", "steps of a counterexample", 3000, models.corridor),
    on("check", "specs", 30, models.many_specs),
    on("check --json", "labels", 500, models.many_labels),
    on("obligations", "states", 300, lambda n: models.graph(n, 4)),
    on("obligations --json", "states", 300, lambda n: models.graph(n, 4)),
    on("obligations --json", "actions of one state", 1000, models.fan),
    on("obligations", "labels", 3, lambda n: models.graph(50, n)),
    Case("diff", "states", 1000, diff),
    Case("report", "states", 500, report),
    *(
        on(f"export --format {name}", "states", 2000, models.graph)
        for name in ("dau", "drn", "prism", "smv", "dot", "graphml")
    ),
    on("export --format drn", "labels", 500, models.many_labels),
    on("fmt --check", "states", 1000, models.graph),
    on("fmt --diff", "lines, half of them untidy", 3000, untidy),
]
