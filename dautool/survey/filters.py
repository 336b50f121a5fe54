"""`where`: keeping only some rows of a sheet."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from dautool.diagnostics import closest, counted, error, listed
from dautool.survey.numbers import number, read_numbers, same_cell
from dautool.survey.options import Condition
from dautool.survey.roles import Roles
from dautool.survey.sheet import Sheet, folded, likeness, shown

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def filtered(sheet: Sheet, roles: Roles, conditions: Sequence[Condition]) -> Sheet:
    """The rows that meet every condition. The others are counted in a note, and are not checked."""
    before = len(sheet)
    for condition in conditions:
        column = sheet.header.find(condition.column)
        column = roles.column(condition.column) if column is None else column
        if column is None:
            raise sheet.header.unknown_column(condition.column, condition.span)
        errors = sheet.faults.count
        kept = (_ordered if condition.relation in _ORDERS else _matching)(sheet, column, condition)
        if len(sheet) and not kept and sheet.faults.count == errors:
            values = sorted(set(sheet.column(column)))
            match = closest(condition.value, values) if condition.relation == "==" else None
            advice = f"the column has {listed(values)}" if match is None else f"did you mean `{match}`?"
            message = f"no row of `{sheet.header.source.name}` is left by `{_text(condition)}`"
            raise error("no-rows-left", message, condition.span, advice)
        sheet = sheet.only(kept)
    if conditions:
        message = f"`where` keeps {len(sheet):,} of the {counted(before, 'row')} of `{sheet.header.source.name}`"
        sheet.faults.log.note("filtered-rows", message, conditions[0].span)
    return sheet


def _text(condition: Condition) -> str:
    return f"{condition.column} {condition.relation} {condition.value}"


def _matching(sheet: Sheet, column: int, condition: Condition) -> list[int]:
    cells, value = sheet.column(column), folded(condition.value)
    equal = {cell for cell in set(cells) if folded(cell) == value or same_cell(cell, value)}
    for cell in sorted(cell for cell in set(cells) - equal if likeness(cell) == likeness(value)):
        message = f"{shown(cell)} does not count as `{condition.value}`"
        sheet.faults.log.warning("similar-items", message, sheet.span(cells.index(cell), column), "if it is, mend it")
    if not equal and condition.relation == "!=" and (match := closest(condition.value, sorted(set(cells)))):
        message = f"`{_text(condition)}` leaves out no row"
        sheet.faults.log.warning("similar-items", message, condition.span, f"did you mean `{match}`?")
    return [row for row, cell in enumerate(cells) if (cell in equal) != (condition.relation == "!=")]


def _ordered(sheet: Sheet, column: int, condition: Condition) -> list[int]:
    """The rows whose number or date is on the right side of the value. An empty cell is on neither side."""
    holds = _ORDERS[condition.relation]
    filled = [row for row, cell in enumerate(sheet.column(column)) if cell]
    sheet = sheet.only(filled)
    if _DATE.fullmatch(condition.value):
        kept = []
        for row, cell in enumerate(sheet.column(column)):
            if not (day := _DATE.match(cell)):
                sheet.error("bad-cell", f"{shown(cell)} is not a date such as 2025-01-31", row, column)
            elif holds(day[0], condition.value):
                kept.append(filled[row])
        return kept
    if (bound := number(condition.value)) is None:
        message = f'`{_text(condition)}` needs a number, or a date such as "2025-01-31"'
        raise error("bad-filter", message, condition.span, "compare text with `==` or `!=`")
    (values,) = read_numbers(sheet, [column])
    return [row for row, value in zip(filled, values, strict=True) if value is not None and holds(value, bound)]
