"""Synthetic models, each stretched in one direction."""

from pathlib import Path

import numpy as np

from benchmarks import checking, drn, rules
from benchmarks.values_models import random_graph

HEAD = ["accumulate discounted 0.9", "initial s0"]


def saved(folder: Path, text: str | list[str], name: str = "model.dau") -> Path:
    path = folder / name
    path.write_text(text if isinstance(text, str) else "\n".join(text) + "\n", encoding="utf-8")
    return path


def graph(states: int, labels: int = 2, criterion: str = "worst_case") -> str:
    """A random graph with four specs. Each state has three actions, with two outcomes each."""
    return checking.model(6 * states, False, labels, criterion)


def chain(states: int) -> str:
    return checking.model(2 * states, True)


def grid(states: int) -> str:
    """Rules for a square with a goal in the far corner, to which many routes tie."""
    side = round(states**0.5)
    specs = f"optimal expected\ndefine goal = x == {side - 1} & y == {side - 1}\nfinal when goal\n"
    return (
        rules.grid(side, side - 1)[0] + specs + "query q: O[robot sstit>=0.9: F goal]\nquery r: O[robot cstit: F goal]"
    )


def drn_import(folder: Path, states: int) -> Path:
    drn.write(random_graph(states), folder / "model.drn", split=False)
    return saved(folder, [HEAD[0], "optimal expected", 'import "model.drn" : reward', "query q: O[robot cstit: F p]"])


def prism_import(folder: Path, states: int) -> Path:
    side = round(states**0.5)
    saved(folder, rules.grid(side, side - 1)[1], "model.prism")
    return saved(folder, [HEAD[0], 'import "model.prism" : -cost', "query q: O[robot cstit: F x > 5]"])


def fan(actions: int) -> list[str]:
    """One state with many actions, of which half are tied for the best."""
    lines = [*HEAD, "final end", "query q: O[robot cstit: X end]", "query r: O[robot dstit: does(a0)]"]
    return lines + [f"s0 -[a{k}]-> end : {k % 2 * -k}" for k in range(actions)]


def spray(outcomes: int) -> list[str]:
    """One action with many outcomes."""
    lines = [*HEAD, "optimal expected", "final end", "s0 -[stay]-> end : 1", "query q: O[robot cstit>=0.5: F t0]"]
    return lines + [f"s0 -[go]-> t{k} : 2 @ 1/{outcomes}\nt{k} -[on]-> end" for k in range(outcomes)]


def corridor(steps: int) -> list[str]:
    """The only counterexamples run from one end to the other."""
    lines = [*HEAD, f"state s{steps} {{bad}}", f"s{steps} -[back]-> s0"]
    lines += ["require r: O[robot cstit: G !bad]", "query q: O[robot sstit: FG !bad]", "query u: A G (s1 -> X G !s0)"]
    return lines + [f"s{k} -[go]-> s{k + 1} : {k % 7}" for k in range(steps)]


def many_specs(specs: int) -> str:
    shapes = "O[robot cstit: F (s{} | l0)]", "O[robot sstit: G (s{} -> F l1)]", "P[robot cstit: l0 U s{}]"
    return graph(1000) + "\n".join(f"query q{k}: {shapes[k % 3].format(k % 1000)}" for k in range(specs))


def many_labels(labels: int) -> str:
    """Ten for each state."""
    marks = np.random.default_rng(0).integers(labels, size=(2000, 10))
    return graph(2000) + "\n".join(
        f"state s{q} {{{', '.join(f'm{k}' for k in set(row))}}}" for q, row in enumerate(marks)
    )
