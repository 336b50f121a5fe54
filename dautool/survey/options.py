"""The `with` and `where` parts of a `comparisons` statement."""

from __future__ import annotations

from dataclasses import dataclass

from dautool.source import Span


@dataclass(frozen=True)
class Setting:
    """`with key = value`: the sheet's own header for a column, or its own word for a choice."""

    key: str
    value: str
    span: Span | None = None


@dataclass(frozen=True)
class Condition:
    """`where column relation value`, with one of the relations `==`, `!=`, `<`, `<=`, `>` and `>=`."""

    column: str
    relation: str
    value: str
    span: Span | None = None
