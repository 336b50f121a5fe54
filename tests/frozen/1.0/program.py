"""A program on the Python API of 1.0. Each expected number is worked out by hand from the files."""

import math
from fractions import Fraction
from pathlib import Path

import dautool
from dautool import belief

result = dautool.check("bottleneck.dau", formulas="P[robot cstit: X b]", at="a")
assert (result.status, result.criterion, result.model.states) == ("violated", "weak_dominance", 3)
assert [(a.name, a.low, a.high) for a in result.state("a").actions] == [("safe", 2, 2), ("risky", 2, 5)]
assert result.state("b").optimal == ("free",)
assert result.state("end").actions[0].high == math.inf
assert [(spec.name, spec.verdict) for spec in result.specs] == [("bold", True), ("careful", False), ("f1", True)]
step = result.spec("careful").evidence.prefix[0]
assert (step.source, step.action, step.target, step.optimal) == ("a", "risky", "b", True)

assert dautool.check("bounds.dau", set={"harm": Fraction(-3), "delay": "-1/2"}).status == "ok"
assert dautool.check("bounds.dau", set={"harm": -1, "delay": -1.5}, tolerance=0, exact=True).status == "violated"

try:
    dautool.check("typo.dau", text="accumulate min\ninitial hall\nhall -[wait]-> hal")
except dautool.InputError as fault:
    (found,) = fault.diagnostics
    assert (found.severity, found.code) == ("error", "dead-end")
    assert (found.file, found.line, found.column) == ("typo.dau", 3, 16)
    assert dautool.explain(found.code).text
else:
    raise AssertionError("a dead end is an error")

learned = dautool.learn("learned.dau", output="out.dau", seed=0)
assert [weight.name for weight in learned.learning.weights] == ["care", "walk"]
assert dautool.check("out.dau").states == learned.states
assert [score.name for score in dautool.rank("matrix.csv", method="borda").scores] == ["prompt", "late", "absent"]

waits = dautool.certify("bounds.dau", timeout=600).spec("waits")
assert (waits.verdict, waits.certified.depends) == (False, ("start",))
assert dautool.check("bounds.dau", set=waits.counterexample.weights).spec("waits").verdict is False

for obligation in dautool.obligations("logic.dau").of("hall"):
    assert dautool.check("logic.dau", formulas=[obligation.formula]).spec("f1").verdict

text = Path("bottleneck.dau").read_text("utf-8")
change = dautool.diff("bottleneck.dau", "bottleneck.dau", text=text.replace("[safe]-> end : 2", "[safe]-> end : 9"))
assert change.changed and (change.states[0].name, change.states[0].optimal_gained) == ("a", ("safe",))

assert dautool.sensitivity("bottleneck.dau").check.status == dautool.report("bottleneck.dau", "out.html").status
assert dautool.export("bottleneck.dau", format="dot").text.count("->") >= 5
assert not dautool.fmt("m.dau", text=dautool.fmt("logic.dau", check=True).text).changed
assert len(dautool.ask("bounds.dau", count=2, length=2).questions) == 2
assert dautool.simulate("simulated", states=3, traces=4, people=10).answers == 6 * 10
assert dautool.simulate_answers("learned.dau", "answers.csv", set={"care": 2, "walk": -1}, people=2).answers == 3 * 2

with_estimate = Path("door.dau").read_text("utf-8") + Path("stored/estimate.dau").read_text("utf-8")
chosen = dautool.belief_choose("door.dau", text=with_estimate).found
assert [chosen.names[k] for k in chosen.choice.best] == ["estimate"]
assert dautool.belief_compare("door.dau", "wary", "wary").status == "ok"
assert dautool.check_under("door.dau", policy="still", optimal="expected").actual.spec("waits").verdict is False

case = belief.random_instance((2, 2, 2), seed=1)
estimate = belief.fit(case.game, belief.observe(case.game, case.belief, 9)).belief
assert belief.held_out_error(case.game, case.belief, estimate) < 1e-9

finished = True
