"""Exact arithmetic on numbers and on expressions that are linear in the unknown weights."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from dautool import limits
from dautool.diagnostics import error
from dautool.model.weights import Terms
from dautool.source import Span

_Exact = TypeVar("_Exact", bound=int | Fraction)


@dataclass(frozen=True)
class Linear:
    """`constant + terms · θ`. With no terms it is a number."""

    constant: Fraction
    terms: Terms = ()

    @classmethod
    def unknown(cls, index: int) -> Linear:
        return cls(Fraction(0), ((index, Fraction(1)),))

    @classmethod
    def of(cls, constant: Fraction, coefficients: Mapping[int, Fraction]) -> Linear:
        return cls(constant, tuple(sorted(term for term in coefficients.items() if term[1])))

    def __add__(self, other: Linear) -> Linear:
        coefficients = dict(self.terms)
        for unknown, value in other.terms:
            coefficients[unknown] = coefficients.get(unknown, 0) + value
        return Linear.of(self.constant + other.constant, coefficients)

    def __neg__(self) -> Linear:
        return self.scaled(Fraction(-1))

    def __sub__(self, other: Linear) -> Linear:
        return self + -other

    def scaled(self, factor: Fraction) -> Linear:
        return Linear.of(self.constant * factor, {unknown: value * factor for unknown, value in self.terms})


def summed(parts: Iterable[tuple[str, Linear]], span: Span) -> Linear:
    """The sum of parts that each have the sign `+` or `-`, in time that is linear in their terms."""
    constant, coefficients = Fraction(0), dict[int, Fraction]()
    for sign, part in parts:
        constant = within_limits(constant + part.constant if sign == "+" else constant - part.constant, span)
        for unknown, value in part.terms:
            coefficients[unknown] = within_limits(
                coefficients.get(unknown, 0) + (value if sign == "+" else -value), span
            )
    return Linear.of(constant, coefficients)


def combined(left: Linear, operator: str, right: Linear, span: Span) -> Linear:
    """`left operator right`, for one of `+ - * / %`. A fault is reported at `span`."""
    if operator in "+-":
        return summed([("+", left), (operator, right)], span)
    if operator == "*" and not (left.terms and right.terms):
        result = right.scaled(left.constant) if right.terms else left.scaled(right.constant)
    elif right.terms or (operator == "%" and left.terms):
        raise not_linear(span)
    elif not right.constant:
        raise error("division-by-zero", "division by zero", span)
    else:
        result = left.scaled(1 / right.constant) if operator == "/" else Linear(left.constant % right.constant)
    for value in (result.constant, *(value for _, value in result.terms)):
        within_limits(value, span)
    return result


def within_limits(value: _Exact, span: Span) -> _Exact:
    top, bottom = value.numerator, value.denominator
    if abs(top) > limits.MAGNITUDE * bottom:
        raise error("number-too-large", f"this number is larger in size than {limits.MAGNITUDE:.0e}", span)
    if bottom.bit_length() > limits.NUMBER_BITS:
        raise error("number-too-large", f"this number's denominator has more than {limits.NUMBER_BITS:,} bits", span)
    return value


def not_linear(span: Span) -> Exception:
    advice = "an unknown weight can only be added, or multiplied or divided by a known number"
    return error("not-linear", "this is not linear in the unknown weights", span, advice)
