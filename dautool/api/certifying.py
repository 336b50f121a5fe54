"""`certify`."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Unpack

from dautool.api.certificates import CertifyResult
from dautool.api.options import Options, several
from dautool.api.stages import load, precision_of
from dautool.build.problem import Problem
from dautool.certification.findings import Findings, News
from dautool.deadline import Unfinished, Worker
from dautool.diagnostics import Log, counted, error
from dautool.files import StrPath, read_source, refuse_to_replace, write_text

CONFIDENCE = 0.95
TIMEOUT = 60.0


def certify(
    path: StrPath,
    *,
    formulas: str | Sequence[str] = (),
    at: str | Sequence[str] = (),
    confidence: float = CONFIDENCE,
    strict: bool = False,
    timeout: float = TIMEOUT,
    smtlib: StrPath | None = None,
    **options: Unpack[Options],
) -> CertifyResult:
    """Decide whether each spec holds in each state for all admissible weights, for none, or only for some.

    Admissible weights meet the bounds and assumptions, and lie in the answers' likelihood-ratio region at the level
    `confidence`; or, if `strict`, order each compared pair as most of its answers do. What is still open `timeout`
    seconds after the call is unknown. `smtlib` is a file to write the admissible weights to. `formulas` and `at` are
    as for `check`. Raises `InputError` if the input cannot be used, or if no weights are admissible.
    """
    end, log = time.monotonic() + timeout, Log()
    with log.reporting():
        if not 0 < confidence < 1:
            raise error("bad-option", "`confidence` must be more than 0 and less than 1")
        if not timeout > 0:
            raise error("bad-option", "`timeout` must be more than 0")
        if options.get("method") not in (None, "direct"):
            raise error("bad-option", "`certify` fits no weights, so it takes no `method`")
        if options.get("text") is None:
            options["text"] = read_source(path).text  # a pipe can be read only once
        options["set"] = dict(options.get("set") or {})
        question = os.fspath(path), options, tuple(several(formulas)), tuple(several(at))
        problem = load(question[0], log, *question[1:])
        precision_of(options)
        for broken in (found for found in log.diagnostics if found.code == "outside-assumptions"):
            raise error("no-admissible-weights", "no weights are admissible with the values that are set", broken.span)
        if smtlib is not None:
            refuse_to_replace(smtlib, problem.inputs)
        findings, stopped = Findings(len(problem.specs), problem.model.graph.states), None
        try:
            with Worker() as worker:
                for batch in worker.stream(end - time.monotonic(), _search, *question, strict, confidence):
                    for news in batch:
                        findings.add(news)
        except Unfinished as fault:
            stopped = str(fault)
        log.extend(findings.diagnostics)
        _advise(problem, findings, stopped, log)
        if smtlib is not None:
            _export(problem, findings, smtlib)
    answered = problem.survey.answers is not None and bool(problem.model.weights.unknowns)
    answers = float(problem.survey.answers.count.sum()) if problem.survey.answers and answered else 0.0
    return CertifyResult(log.diagnostics, answers, None if strict or not answers else confidence, problem, findings)


def _search(
    path: str, options: Options, formulas: Sequence[str], at: Sequence[str], strict: bool, confidence: float
) -> Iterator[list[News]]:
    """Runs in a process of its own, which loads the file again: formulas and lazy numbers cannot be sent to it."""
    from dautool.certification.search import search

    sys.set_int_max_str_digits(0)  # numbers pass to and from z3 as text
    problem = load(path, Log(), options, formulas, at)
    return search(problem, precision_of(options), strict, confidence, options.get("seed", 0))


def _advise(problem: Problem, findings: Findings, stopped: str | None, log: Log) -> None:
    for index, spec in enumerate(problem.specs):
        if count := int(findings.unknown(index).sum()):
            reason = stopped or "neither a proof nor a witness was found"
            advice = "raise `--timeout`" if stopped else "try `--exact`, or a slightly different `--confidence`"
            message = f"`{spec.name}` is unknown in {counted(count, 'state')}: {reason}"
            log.warning("not-certified", message, spec.statement.name.span, f"{advice}; tighter bounds help too")
    if stopped and not any(findings.unknown(index).any() for index in range(len(problem.specs))):
        log.note("not-certified", f"the search was cut short: {stopped}", None, "raise `--timeout`")
    for statement in problem.partner_specs:
        message = f"`{statement.name.text}` is about the partner, so it was not certified"
        log.warning("needs-policy", message, statement.name.span, "check it with `dautool check --under POLICY`")
    if not problem.model.weights.unknowns:
        log.note("nothing-to-learn", f"`{problem.file}` has no unknown weights, so its verdicts are those of `check`")


def _export(problem: Problem, findings: Findings, path: StrPath) -> None:
    from dautool.certification.smtlib import smtlib_script

    if findings.clauses is None:
        message = "time ran out before the admissible weights were found, so there is nothing to export"
        raise error("not-certified", message, None, "raise `--timeout`")
    write_text(path, smtlib_script([unknown.name for unknown in problem.model.weights.unknowns], findings.clauses))
