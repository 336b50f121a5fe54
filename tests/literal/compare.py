"""Holds the checker against the literal evaluator. For a long run: `python -m tests.literal.compare FIRST LAST`."""

import math
import sys
from collections import Counter
from random import Random

import dautool
from tests.literal.robots import formula_text, random_formula, random_robot, random_stit
from tests.literal.semantics import Semantics, TooSlow, negated

FORMULAS = 8


def compare(seed):
    """One model and several formulas. Returns counts of what was really compared."""
    random, seen = Random(seed), Counter()
    robot = random_robot(random)
    semantics = Semantics(robot)
    formulas = [make(random, robot, random.randint(1, 4)) for make in [random_formula, random_stit] * (FORMULAS // 2)]
    result = dautool.check("random.dau", text=robot.text(), formulas=[formula_text(f) for f in formulas])
    compare_actions(result, semantics)
    for formula, spec in zip(formulas, result.specs, strict=True):
        context = f"seed {seed}: {spec.formula}\n{robot.text()}"
        try:
            expected = semantics.holds_in(formula)
            assert sorted(spec.holds_in) == expected, context
            assert spec.verdict is (robot.states[0] in expected), context
            seen["evidence"] += replay(spec, formula, semantics, context)
            seen["formulas"] += 1
        except TooSlow:
            seen["skipped"] += 1
    return seen


def compare_actions(result, semantics):
    for state in result.states:
        for action in state.actions:
            choice = state.name, action.name
            expected = [*semantics.intervals[choice], *([] if action.value is None else [semantics.values[choice]])]
            for got, exact in zip((action.low, action.high, action.value), expected, strict=False):
                assert math.isclose(got, exact, rel_tol=1e-9), choice
            assert action.optimal == (choice in semantics.optimal), choice


def replay(spec, formula, semantics, context):
    """Checks that the evidence is an execution of the model, and that it shows the verdict."""
    shown, allowed, first = claim(formula, spec.verdict, semantics)
    if (evidence := spec.evidence) is None:
        assert shown is None, context
        return False
    prefix, loop = ([(s.source, s.action, s.target) for s in part] for part in (evidence.prefix, evidence.loop))
    steps = prefix + loop
    assert set(steps) <= {edge[:3] for edge in semantics.robot.edges}, context
    assert [step[0] for step in [*steps, loop[0]]] == [evidence.state, *(step[2] for step in steps)], context
    assert evidence.state == semantics.robot.states[0], context
    if shown is not None:
        assert semantics.on_lasso(shown, prefix, loop), context
        assert steps[0][:2] in first, context
        assert {step[:2] for step in steps} <= allowed, context
    elif not spec.verdict:
        assert semantics.on_lasso(negated(formula), prefix, loop), context
    return True


def claim(formula, verdict, semantics):
    """What the evidence must satisfy, which choices it may take, and which it may start with."""
    every = semantics.every
    match formula, verdict:
        case (("E", f), True):
            return f, every, every
        case (("A", f), False):
            return negated(f), every, every
        case (("X" | "F" | "G" | "U" | "R" | "W", *_), False):
            return negated(formula), every, every
        case (("stit", "O", mode, f, given), False) | (("stit", "P", mode, f, given), True):
            f = ("stit", "", "dstit", f, None) if mode == "dstit" else f
            return (
                f if verdict else negated(f),
                semantics.optimal if mode == "sstit" else every,
                semantics.winners(given),
            )
    return None, every, every


if __name__ == "__main__":
    print(dict(sum(map(compare, range(int(sys.argv[1]), int(sys.argv[2]))), Counter())))
