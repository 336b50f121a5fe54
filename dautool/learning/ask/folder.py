"""The files of one round of questions."""

from __future__ import annotations

import csv
import hashlib
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

from dautool.build.problem import Problem
from dautool.build.survey import beside
from dautool.diagnostics import error
from dautool.files import StrPath, read_bytes, write_files
from dautool.survey.questionnaire import Question, form_csv, questionnaire_csv, traces_csv
from dautool.syntax import statements as st

TRACES, QUESTIONNAIRE, FORM = "traces.csv", "questionnaire.csv", "form.csv"

_NAME = re.compile("t_[0-9a-f]{10}")


def trace_name(steps: str) -> str:
    """The same in every round, and different for every trace."""
    return f"t_{hashlib.sha256(steps.encode()).hexdigest()[:10]}"


def write_round(folder: StrPath, questions: Sequence[Question], problem: Problem, force: bool) -> tuple[str, ...]:
    """Write the three files. Without `force`, only a round that nobody has answered or loaded is replaced."""
    texts = {TRACES: traces_csv(questions), QUESTIONNAIRE: questionnaire_csv(questions), FORM: form_csv(questions)}
    paths = {name: os.path.join(folder, name) for name in texts}
    loaded = {os.path.realpath(beside(statement.path)) for statement in problem.document.all(st.Traces)}
    for name, path in paths.items():
        if force or not os.path.isfile(path) or (old := read_bytes(path)) == texts[name].encode():
            continue
        if os.path.realpath(path) in loaded or not _is_untouched(name, old):
            message = f"`{path}` holds answers, or traces that answers may need"
            raise error("would-overwrite", message, None, "use a new folder for each round, or else `--force`")
    write_files({Path(path): texts[name] for name, path in paths.items()})
    return tuple(paths.values())


def _is_untouched(name: str, data: bytes) -> bool:
    try:
        header, *rows = csv.reader(io.StringIO(data.decode("utf-8-sig")))
        if name == TRACES:
            return all(_NAME.fullmatch(row[0]) for row in rows)
        if name == QUESTIONNAIRE:
            return all(not any(row[header.index("choice") :]) for row in rows) and "choice" in header
        return not rows and header[0] == "respondent"
    except (ValueError, IndexError, csv.Error):
        return False
