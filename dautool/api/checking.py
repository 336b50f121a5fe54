"""`check` and `learn`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from dautool.api.analysis import analyse
from dautool.api.options import MIN_SUPPORT, Options, several, share
from dautool.api.results import CheckResult, analysis_of
from dautool.api.stages import load, weigh
from dautool.build.filling import filled_in
from dautool.diagnostics import Diagnostic, Log
from dautool.files import StrPath, write_text


def check(
    path: StrPath,
    *,
    formulas: str | Sequence[str] = (),
    at: str | Sequence[str] = (),
    min_support: float = MIN_SUPPORT,
    **options: Unpack[Options],
) -> CheckResult:
    """Learn any unknown weights, find the optimal actions, and report where each spec holds.

    `formulas` are more queries, named f1, f2, ... They are asked in the states `at`; without formulas, so are the
    file's specs that name no states of their own. A requirement with less than `min_support` is undecided.
    Raises `InputError`, with every fault that was found, if the input cannot be used.
    """
    log = Log()
    with log.reporting():
        problem = load(path, log, options, several(formulas), several(at))
        analysis = analyse(problem, *weigh(problem, log, options), log, share(min_support, "min-support"))
    return CheckResult(log.diagnostics, analysis)


def learn(
    path: StrPath,
    *,
    output: StrPath | None = None,
    formulas: str | Sequence[str] = (),
    at: str | Sequence[str] = (),
    min_support: float = MIN_SUPPORT,
    **options: Unpack[Options],
) -> CheckResult:
    """`check`, which also writes the model to `output` with its weights filled in."""
    result = check(path, formulas=formulas, at=at, min_support=min_support, **options)
    analysis = analysis_of(result)
    problem, fit = analysis.problem, analysis.fit
    if output is not None:
        write_text(output, filled_in(problem, fit.estimate if fit else (), output))
    if fit is not None:
        return result
    note = Diagnostic("note", "nothing-to-learn", f"`{problem.file}` has no unknown weights")
    return CheckResult((*result.diagnostics, note), analysis)
