"""The options that every function on a .dau file takes, with one meaning each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TypedDict

from dautool.diagnostics import error

Number = int | float | Fraction | str
"""A float means the decimal that it prints as, and a text is read as in a file, so `0.1` and `"1/3"` are exact."""


class Options(TypedDict, total=False):
    set: Mapping[str, Number | bool] | None
    """Values for constants and weights, which override the file's."""
    optimal: str | None
    """A criterion, which overrides the file's."""
    method: str | None
    """How unknown weights are learned."""
    exact: bool
    """Settle every tie exactly, however long that takes."""
    tolerance: Number
    """Differences up to this size count as ties."""
    seed: int
    max_states: int | None
    """The most states to explore from rules or an import."""
    text: str | None
    """The file's contents, in place of what is on disk. The path still names it, and anchors its relative paths."""


def check_keywords(options: Options) -> None:
    """Refuse a misspelt keyword as Python would."""
    for keyword in options:
        if keyword not in Options.__annotations__:
            raise TypeError(f"unexpected keyword argument {keyword!r}")


def several(values: str | Sequence[str]) -> Sequence[str]:
    """One text stands for a list of one, and not for its characters."""
    return [values] if isinstance(values, str) else values


def share(value: float, name: str) -> float:
    if not 0 <= value <= 1:
        raise error("bad-option", f"`{name}` must lie between 0 and 1")
    return value
