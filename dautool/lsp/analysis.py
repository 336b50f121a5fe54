"""The work of the checking process: the stages of `dautool check`, with what is known after each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from dautool.api.analysis import analyse
from dautool.api.results import CheckResult
from dautool.api.stages import load_document, weigh
from dautool.build.problem import Problem
from dautool.build.survey import beside
from dautool.diagnostics import Log
from dautool.lsp.facts import facts_of
from dautool.lsp.findings import Findings, NamedFile, stamp
from dautool.lsp.symbols import named_files
from dautool.source import Source, Span
from dautool.syntax import statements as st
from dautool.syntax.parser import parse
from dautool.views.violations import violations

_ASIDE = re.compile(r"(?:require|query|describe)\b(?!.*-\[).*")
"""One broken line that could not have changed the model."""


def warm_up() -> None:
    for _ in stages(Source("", "accumulate min\ninitial a\nfinal a\nrequire r: G a\n")):
        pass


def stages(source: Source) -> Iterator[Findings]:
    """Verdicts are given only for the model that the whole text describes, never for what is left of a faulty one."""
    log, document, problem, result = Log(), st.Document(source, ()), None, None
    with log.recovering():
        document = parse(source, log)
    files = tuple(NamedFile(beside(name), name.span, stamp(beside(name))) for name in named_files(document))
    if document.statements or not log.errors:
        with log.recovering():
            problem = load_document(document, log, {})
    if problem is not None and log.errors:
        problem = _without_faulty_specs(document, log)
    if problem is not None:
        yield Findings("built", log.diagnostics, files)
        later = Log()
        with later.recovering():
            result = CheckResult((), analyse(problem, *weigh(problem, later, {}), later))
        log.extend(later.diagnostics)
    checked = Findings("checked", log.diagnostics, files, tuple(violations(result)) if result else ())
    yield checked
    yield replace(checked, stage="explained", facts=facts_of(result) if result else {})


def _without_faulty_specs(document: st.Document, log: Log) -> Problem | None:
    """If only specs and descriptions are at fault, the rest of the file is sound, and can be checked."""
    errors = [found.span for found in log.diagnostics if found.severity == "error"]
    aside = [s for s in document.statements if isinstance(s, st.Spec | st.Describe)]
    faulty = {s.span for s in aside if any(_within(span, s.span) for span in errors)}
    if not all(_ASIDE.fullmatch(span.text) for span in document.broken):
        return None
    if not all(any(_within(span, outer) for outer in (*faulty, *document.broken)) for span in errors):
        return None
    # It is built again because a broken line hides other faults that involve its words.
    rest = st.Document(document.source, tuple(s for s in document.statements if s.span not in faulty))
    again, problem = Log(), None
    with again.recovering():
        problem = load_document(rest, again, {})
    return None if again.errors else problem


def _within(inner: Span | None, outer: Span) -> bool:
    return inner is not None and inner.source is outer.source and outer.start <= inner.start <= outer.end
