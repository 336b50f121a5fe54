"""What `certify` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from dautool.api.analysis import Status
from dautool.api.results import ModelSize, names_of
from dautool.build.problem import Problem
from dautool.certification.findings import Findings
from dautool.certification.wording import region_text
from dautool.diagnostics import Diagnostic


@dataclass(frozen=True)
class Witness:
    """Admissible weights at which a spec holds in a state, or fails. Pass them to `check` as `set`."""

    state: str
    holds: bool
    weights: Mapping[str, Fraction]


@dataclass(frozen=True, eq=False)
class Certificate:
    """One spec. Every state is in just one of `always`, `never`, `depends` and `unknown`."""

    name: str
    kind: Literal["require", "query"]
    formula: str
    line: int | None
    """`None` for a formula that is not in the file."""
    verdict: bool | None
    """True if it always holds in the states that it names, false if it can fail in one, and otherwise `None`."""
    always: tuple[str, ...]
    never: tuple[str, ...]
    depends: tuple[str, ...]
    unknown: tuple[str, ...]
    witnesses: tuple[Witness, ...]
    """For each state in `depends`, one that holds and then one that fails."""
    counterexample: Witness | None
    """For a false verdict, weights at which it fails in a state that it names."""
    region: str | None
    """With one or two unknowns, the admissible weights at which it holds in all the states that it names."""


@dataclass(frozen=True, eq=False)
class CertifyResult:
    diagnostics: tuple[Diagnostic, ...]
    """Warnings and notes."""
    answers: float
    """How many answers narrow the admissible weights."""
    confidence: float | None
    """`None` if there are no answers, or they were taken strictly."""
    problem: Problem = field(repr=False)
    """For dautool's own views, like `findings`. Neither is part of the public API."""
    findings: Findings = field(repr=False)

    @property
    def file(self) -> str:
        return self.problem.file

    @property
    def criterion(self) -> str:
        return self.problem.header.criterion

    @property
    def model(self) -> ModelSize:
        graph = self.problem.model.graph
        return ModelSize(graph.states, graph.choices, graph.edges)

    @property
    def unknowns(self) -> tuple[str, ...]:
        return tuple(unknown.name for unknown in self.problem.model.weights.unknowns)

    @property
    def status(self) -> Status:
        """`ok` if every requirement always holds, `violated` if one can fail, and otherwise `unknown`."""
        required = {spec.verdict for spec in self.specs if spec.kind == "require"}
        return "violated" if False in required else "unknown" if None in required else "ok"

    @cached_property
    def specs(self) -> tuple[Certificate, ...]:
        return tuple(map(self._certificate, range(len(self.problem.specs))))

    def spec(self, name: str) -> Certificate:
        """Raises `KeyError` if there is no such spec."""
        return {spec.name: spec for spec in self.specs}[name]

    def _certificate(self, index: int) -> Certificate:
        spec, findings, names = self.problem.specs[index], self.findings, self.problem.model.state_names
        (never, always), depends = findings.proved[index], findings.depends(index)
        failing = spec.states[findings.seen(index, False)[spec.states]]
        can_fail = len(failing) > 0 or never[spec.states].any()
        pieces = findings.regions.get(index)

        def witness(state: int, holds: bool) -> Witness:
            theta = findings.thetas[findings.witness[index, int(holds), state]]
            return Witness(names[state], holds, dict(zip(self.unknowns, theta, strict=True)))

        return Certificate(
            spec.name,
            spec.kind,
            spec.text,
            self.problem.line_of(spec.span),
            False if can_fail else True if always[spec.states].all() else None,
            always=names_of(always, names),
            never=names_of(never, names),
            depends=names_of(depends, names),
            unknown=names_of(findings.unknown(index), names),
            witnesses=tuple(witness(s, holds) for s in np.flatnonzero(depends).tolist() for holds in (True, False)),
            counterexample=witness(int(failing[0]), False) if len(failing) else None,
            region=None if pieces is None else region_text(pieces, self.unknowns),
        )
