"""The results of `fmt` and `explain` as text and as JSON."""

from __future__ import annotations

import difflib
import textwrap
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from dautool.api.explaining import Explanation
from dautool.api.formatting import FormatResult
from dautool.views.style import Style, aligned

_WIDTH = 100


class FormatJson(TypedDict):
    file: str
    changed: bool
    text: NotRequired[str]


class ExplanationJson(TypedDict):
    code: str
    explanation: str


class ExplainJson(TypedDict):
    codes: list[ExplanationJson]


def format_json(result: FormatResult, with_text: bool) -> FormatJson:
    document: FormatJson = {"file": result.file, "changed": result.changed}
    if with_text:
        document["text"] = result.text
    return document


def format_diff(result: FormatResult) -> list[str]:
    old, new = (text.replace("\r", "").removesuffix("\n").split("\n") for text in (result.original, result.text))
    lines = list(difflib.unified_diff(old, new, result.file, result.file, lineterm=""))
    return lines or [f"{result.file} lacks a line break at its end"] * result.changed


def explain_json(explanations: Sequence[Explanation]) -> ExplainJson:
    return {"codes": [{"code": entry.code, "explanation": entry.text} for entry in explanations]}


def explanation_text(explanation: Explanation, style: Style) -> list[str]:
    paragraphs = (textwrap.wrap(line, _WIDTH, break_on_hyphens=False) or [""] for line in explanation.text.split("\n"))
    return [style.paint(explanation.code, "bold"), *(line for lines in paragraphs for line in lines)]


def codes_text(explanations: Sequence[Explanation]) -> list[str]:
    """Each code, with the start of its explanation."""
    return aligned(
        [[entry.code, textwrap.shorten(entry.text, _WIDTH - 30, placeholder=" ...")] for entry in explanations]
    )
