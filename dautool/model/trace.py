"""Behaviours of a model."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Trace:
    """From state `start`, the edges of `prefix` and then those of `loop` for ever. With no loop it is finite."""

    start: int
    prefix: tuple[int, ...] = ()
    loop: tuple[int, ...] = ()
