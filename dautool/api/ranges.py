"""Checks of options that count things."""

from __future__ import annotations

from dautool.diagnostics import error


def at_least(least: int, **options: int | None) -> None:
    """Each option that was given must be a whole number from `least` up."""
    for name, value in options.items():
        if value is not None and (value < least or value % 1):
            raise error("bad-option", f"`{name.replace('_', '-')}` must be a whole number, at least {least}")
