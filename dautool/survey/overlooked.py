"""Ignored columns that look as if they were meant to count."""

from __future__ import annotations

import re
from collections.abc import Collection

from dautool.survey.numbers import is_number
from dautool.survey.roles import Roles
from dautool.survey.sheet import Sheet, folded, shown

_COUNT = re.compile(r"n|weight|wins|times|freq|frequency|counts|(?:n[ _]?|num[ _]|number of )?(?:votes|people|answers)")
_PERSON = re.compile(r"(?:respondent|participant|subject|worker|user|rater|annotator|judge|voter|person)(?:[ _]?id)?")
_TIE = re.compile(r"(?:is[ _]?)?(?:tie|tied|ties|draw|draws)")
_NOTHING = frozenset(["", "0", "0.0", "false", "no", "n"])


def report_overlooked(sheet: Sheet, roles: Roles, used: Collection[int | None]) -> None:
    """`used` are the columns that have a role."""
    header, log = sheet.header, sheet.faults.log
    for column, key in enumerate(header.keys):
        if column in used:
            continue
        start = f"the column {shown(header.cells[column])} is ignored"
        if _COUNT.fullmatch(key) and not roles.has("count"):
            cells = set(sheet.column(column)) - {"", "1"}
            if cells and all(map(is_number, cells)):
                advice = f'if it holds counts, add `with count = "{header.cells[column]}"`'
                log.warning("ignored-columns", f"{start}, so each row is one answer", header.span(column), advice)
        elif _PERSON.fullmatch(key) and not roles.has("respondent"):
            people = list(filter(None, sheet.column(column)))
            if len(set(people)) < len(people):
                advice = f'if it says who answered, add `with respondent = "{header.cells[column]}"`'
                log.note("ignored-columns", f"{start}, so answers count as independent", header.span(column), advice)
        elif _TIE.fullmatch(key) and set(map(folded, set(sheet.column(column)))) - _NOTHING:
            advice = "write a tie as the choice `tie`, in a sheet with the columns `left`, `right` and `choice`"
            log.warning("ignored-columns", f"{start}, so it makes no answer a tie", header.span(column), advice)
