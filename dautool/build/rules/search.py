"""Finds the valuations that the rules reach.

The search is breadth first. A wide frontier is expanded with arrays and a narrow one state by state, because an array
operation costs as much as dozens of states. Once it is clear that the model fills a fair share of its box, the rules
are instead applied to every valuation of the box at once, and one graph search picks out the reachable ones.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dautool.build.rules.columnar import Frame
from dautool.build.rules.declarations import Program
from dautool.build.rules.firing import fired, stepper
from dautool.build.rules.scalar import Functions
from dautool.build.rules.variables import Keys
from dautool.diagnostics import InputError
from dautool.graph.digraph import Digraph
from dautool.graph.groups import marked
from dautool.progress import progress

NARROW = 48
"""The widest frontier that is expanded state by state."""
BOX_SHARE = 200
"""The whole box is swept once one valuation in this many has been reached."""
_BOX_TRANSITIONS = 200_000_000
"""The most pairs of a valuation and a rule that a sweep may take."""
_BOX_VALUATIONS = 20_000_000
_BATCH = 1 << 16
_STRIDE = 2000
"""States that are expanded one by one between looks at the limits."""


class Reached(NamedTuple):
    keys: Keys
    """Sorted."""
    complete: bool
    """False if the search stopped at the limit or at a fault. It then has every state up to the depth of that fault."""


def reached(program: Program, initial: Keys, max_states: int) -> Reached:
    box = program.box
    can_sweep = box.size <= _BOX_VALUATIONS and box.size * len(program.rules) <= _BOX_TRANSITIONS
    search = _Search(program, initial, max_states)
    with progress("exploring", "states") as advance:
        while search.frontier and not search.faulty and len(search.seen) <= max_states:
            before = len(search.seen)
            if can_sweep and before > _STRIDE and before * BOX_SHARE > box.size:
                return Reached(_swept(program, initial), True)
            search.expand()
            advance(len(search.seen) - before)
    keys = np.fromiter(search.seen, box.dtype, len(search.seen))
    keys.sort()
    return Reached(keys, not search.frontier and not search.faulty)


class _Search:
    def __init__(self, program: Program, initial: Keys, max_states: int) -> None:
        self._program, self._box, self._max_states = program, program.box, max_states
        functions = Functions()
        self._steps = [stepper(rule, self._box, functions) for rule in program.rules]
        self.frontier: list[int] = initial.tolist()
        self.seen = set(self.frontier)
        self.faulty = False

    def expand(self) -> None:
        keys = np.array(self.frontier, self._box.dtype)
        if len(keys) > NARROW:
            self._expand_wide(keys)
            return
        try:
            self._expand_narrow(keys)
        except InputError:
            self.faulty = True

    def _expand_wide(self, keys: Keys) -> None:
        self.frontier = []
        for first in range(0, len(keys), _BATCH):
            batch = keys[first : first + _BATCH]
            frame = Frame(self._box.columns(batch), len(batch))
            for rule in self._program.rules:
                firing = fired(rule, self._box, frame, batch)
                self.faulty |= firing.faults is not None
                if rule.updates:
                    new = set(firing.targets[firing.leads].tolist()) - self.seen
                    self.seen |= new
                    self.frontier += new
                if len(self.seen) > self._max_states:
                    return

    def _expand_narrow(self, keys: Keys) -> None:
        """Goes on from one frontier to the next while they stay narrow."""
        states = zip(*(column.tolist() for column in self._box.columns(keys)), strict=True)
        level = list(zip(states, self.frontier, strict=True))
        seen, steps, enough = self.seen, self._steps, len(self.seen) + _STRIDE
        while 0 < len(level) <= NARROW and len(seen) < enough:
            sources, level = level, []
            for state, key in sources:
                for step in steps:
                    target = step(state, key)
                    if target is not None and target[1] not in seen:
                        seen.add(target[1])
                        level.append(target)
        self.frontier = [key for _, key in level]


def _swept(program: Program, initial: Keys) -> Keys:
    """An outcome with a fault leads nowhere, so a fault matters only if its state is reached."""
    box = program.box
    sources, targets = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
    with progress("exploring", "valuations", box.size) as advance:
        for first in range(0, box.size, _BATCH):
            keys = np.arange(first, min(first + _BATCH, box.size))
            frame = Frame(box.columns(keys), len(keys))
            for rule in program.rules:
                if rule.updates:
                    firing = fired(rule, box, frame, keys)
                    sources.append((firing.rows[firing.leads] + first).astype(np.int32))
                    targets.append(firing.targets[firing.leads].astype(np.int32))
            advance(len(keys))
    graph = Digraph(box.size, np.concatenate(sources), np.concatenate(targets))
    return np.flatnonzero(graph.reachable(marked(initial, box.size)))


def locator(keys: Keys, box_size: int) -> Callable[[Keys], Keys]:
    """Gives the position of each key among the sorted `keys`, or -1."""
    if box_size <= 8 * len(keys):
        table = np.full(box_size, -1)
        table[keys] = np.arange(len(keys))
        return table.__getitem__
    if keys.dtype == object:
        positions = {key: i for i, key in enumerate(keys.tolist())}
        return lambda wanted: np.array([positions.get(key, -1) for key in wanted.tolist()], np.intp)

    def search(wanted: Keys) -> Keys:
        at = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[at] == wanted, at, -1)

    return search
