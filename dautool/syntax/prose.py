"""A formula in plain words, for readers who do not know temporal logic."""

from __future__ import annotations

from collections.abc import Mapping

from dautool.syntax import expressions as ex

_RELATIONS = {"==": "is", "!=": "is not", "<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least"}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_OPENINGS = "a after again an anything at from given if it now sooner the whatever whenever within".split()  # noqa: SIM905
"""The words that get a capital at the start of a sentence. A user's name keeps its case."""


def sentence(formula: ex.Expr, descriptions: Mapping[str, str]) -> str:
    """A description of a label or define reads best as a clause, and one of an action as a verb phrase."""
    text = _Prose(descriptions).clause(formula)
    return f"{text[0].upper() if text.partition(' ')[0].rstrip(',') in _OPENINGS else text[0]}{text[1:]}."


class _Prose:
    def __init__(self, descriptions: Mapping[str, str]) -> None:
        self._descriptions = descriptions

    def clause(self, expr: ex.Expr) -> str:
        match expr:
            case ex.Name(text):
                return self._descriptions.get(text, f"“{text}” holds").rstrip(".") or text
            case ex.Truth(value):
                return "anything at all happens" if value else "the impossible happens"
            case ex.Call(ex.Name("does"), (ex.Name(action),)):
                return f"the action taken is {self._action(action)}"
            case ex.Comparison(relation, left, right):
                return f"{left.span.text} {_RELATIONS[relation]} {right.span.text}"
            case ex.Connective("!", (operand,)):
                return self._denied(operand)
            case ex.Connective("->", (premise, conclusion)):
                return f"if {self._part(premise)}, then {self.clause(conclusion)}"
            case ex.Connective(operator, operands):
                return {"&": " and ", "|": " or ", "<->": " exactly when "}[operator].join(map(self._part, operands))
            case ex.Conditional(condition, then, otherwise):
                return f"if {self._part(condition)}, then {self._part(then)}, and otherwise {self._part(otherwise)}"
            case ex.Temporal():
                return self._temporal(expr)
            case ex.Stit():
                return self._stit(expr)
        return f"“{expr.span.text}” holds"

    def _part(self, expr: ex.Expr) -> str:
        """In brackets, unless it is too simple to be misread beside another."""
        inner = expr.operands[0] if isinstance(expr, ex.Connective) and expr.operator == "!" else expr
        simple = not isinstance(inner, ex.Connective | ex.Conditional | ex.Temporal | ex.Stit)
        return self.clause(expr) if simple else f"({self.clause(expr)})"

    def _scope(self, expr: ex.Expr) -> str:
        """The operand of a prefix, which runs to the end of its clause."""
        return self._part(expr) if isinstance(expr, ex.Connective | ex.Conditional) else self.clause(expr)

    def _action(self, name: str) -> str:
        return f"“{self._descriptions.get(name, name)}”"

    def _denied(self, expr: ex.Expr) -> str:
        match expr:
            case ex.Name(text) if text not in self._descriptions:
                return f"“{text}” does not hold"
            case ex.Call(ex.Name("does"), (ex.Name(action),)):
                return f"the action taken is not {self._action(action)}"
            case ex.Comparison(relation, left, right):
                return f"{left.span.text} {_RELATIONS[_OPPOSITES[relation]]} {right.span.text}"
        return f"it is not the case that {self._part(expr)}"

    def _temporal(self, expr: ex.Temporal) -> str:
        first, last = expr.operands[0], expr.operands[-1]
        steps = None if expr.bound is None else f"{expr.bound.span.text} step{'s' * (expr.bound.span.text != '1')}"
        match expr.operator, last:
            case "G", ex.Connective("->", (trigger, answer)) if steps is None:
                return f"whenever {self._part(trigger)}, {self._scope(answer)}"
            case "G", ex.Connective("!", (ex.Name(text) as name,)) if steps is None and text in self._descriptions:
                return f"it never happens that {self.clause(name)}"
            case "G", ex.Temporal("F", (goal,), None) if steps is None:
                return f"again and again, {self._scope(goal)}"
            case "F", ex.Temporal("G", (goal,), None) if steps is None:
                return f"from some point on, {self._scope(goal)}"
            case "U", _:
                when = f"within {steps}" if steps else "sooner or later"
                return f"{when} {self._part(last)}, and until then {self._part(first)}"
            case "W", _:
                return f"{self._part(first)} for ever, or until {self._part(last)}"
            case "R", _:
                return f"{self._part(last)} for ever, or up to and including a moment when {self._part(first)}"
        opening = {
            "X": "after the next step,",
            "F": f"within {steps}" if steps else "sooner or later",
            "G": f"now and for the next {steps}" if steps else "at all times",
            "A": "whatever is done and whatever happens,",
            "E": "it is possible that",
        }
        return f"{opening[expr.operator]} {self._scope(last)}"

    def _stit(self, expr: ex.Stit) -> str:
        agent = self._descriptions.get(expr.agent.text, f"the {expr.agent.text}")
        body = self._scope(expr.body) + ", which could otherwise fail" * (expr.mode == "dstit")
        given = "" if expr.given is None else f"given that {self._scope(expr.given)}, "
        verb = {"O": "ought to", "P": "may"}.get(expr.modality)
        if expr.threshold is not None:
            chance = f"{'more than' if expr.relation == '>' else 'at least'} {expr.threshold.span.text}"
            when = "always acts as it ought" if expr.mode == "sstit" else "now acts as it ought, whatever it does later"
            return f"if {agent} {when}, the probability is {chance} that {body}"
        match expr.body:
            case ex.Call(ex.Name("does"), (ex.Name(action),)) if verb and expr.mode != "dstit":
                return f"{given}{agent} {verb} take the action {self._action(action)}"
            case ex.Connective("!", (ex.Call(ex.Name("does"), (ex.Name(action),)),)) if verb and expr.mode != "dstit":
                return f"{given}{agent} {verb} avoid the action {self._action(action)}"
        if expr.mode == "sstit":
            return f"if {agent} always acts as it ought, then {'it is possible that ' * (expr.modality == 'P')}{body}"
        if expr.modality == "P" and expr.mode == "cstit":
            return f"{given}{agent} may act in a way that leaves it possible that {body}"
        return f"{given}{agent} {f'{verb} see' if verb else 'sees'} to it that {body}"
