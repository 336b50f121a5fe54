"""PrefLib's rankings (.soc, .soi, .toc, .toi), in the format of 2022 and in the one before it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dautool.arrays import Ints
from dautool.diagnostics import counted, error
from dautool.source import Source, Span
from dautool.survey.answers import Answers
from dautool.survey.collect import Collector, Rows

MOST_PAIRS = 20_000_000
_MOST_SEPARATE_PAIRS = 2_000_000

_ALTERNATIVE = re.compile(r"#\s*ALTERNATIVE\s+NAME\s+([0-9]{1,15})\s*:(.*)", re.IGNORECASE)
_OLD_ALTERNATIVE = re.compile(r"([0-9]{1,15})\s*,(.*)")
_VOTERS = re.compile(r"#\s*NUMBER\s+VOTERS\s*:\s*([0-9]{1,15})", re.IGNORECASE)
_OLD_VOTERS = re.compile(r"[0-9]+\s*,\s*([0-9]{1,15})\s*,\s*[0-9]+")
_KIND = re.compile(r"#\s*DATA\s+TYPE\s*:\s*(\w+)", re.IGNORECASE)
_KINDS = ("soc", "soi", "toc", "toi")
_PLACE = r"(?:[0-9]{1,15}|\{(?:[0-9]{1,15}(?:,[0-9]{1,15})*+)?\})"
_RANKING = re.compile(rf"([0-9]{{1,15}})[:,]((?:{_PLACE}(?:,{_PLACE})*+)?)")


@dataclass(frozen=True, eq=False)
class _Ranking:
    line: int
    voters: int
    items: Ints
    places: Ints


def is_preflib(source: Source) -> bool:
    by_name = source.name.casefold().endswith(tuple(f".{kind}" for kind in _KINDS))
    return by_name or (source.text.startswith("#") and _ALTERNATIVE.search(source.text, 0, 10_000) is not None)


def read_preflib(source: Source, collector: Collector) -> Answers:
    """Every pair that a ranking orders or ties. What a ranking leaves out, it does not compare."""
    lines = [source.line(number) for number in range(1, len(source.line_starts) + 1)]
    lines = [line for line in lines if line.text.strip()]
    named, voters, body = (_old_header if lines and re.fullmatch(r"\s*[0-9]{1,9}\s*", lines[0].text) else _header)(
        lines
    )
    items: dict[int, int] = {}
    taken: set[str] = set()
    for line, match in named:
        number, name = int(match[1]), match[2].strip() or match[1]
        if number in items or name in taken:
            collector.faults.error("bad-ranking", f"`{name}` or its number {number} is declared twice", line)
        taken.add(name)
        items[number] = collector.item(name, line)
    if not items:
        advice = "a PrefLib file names each one in a line such as `# ALTERNATIVE NAME 1: prompt`"
        raise error("unknown-layout", f"`{source.name}` declares no alternatives", source.line(1), advice)
    rankings = list(_rankings(body, items, collector))
    found = sum(ranking.voters for ranking in rankings)
    if voters is not None and int(voters[1][1]) != found and not collector.faults.count:
        message = f"the header counts {counted(int(voters[1][1]), 'voter')}, but the rankings add up to {found:,}"
        collector.faults.log.warning("voter-count", message, voters[0], "the file may have been cut short")
    return _pairs(rankings, source, collector)


_Field = tuple[Span, re.Match[str]]


def _matching(pattern: re.Pattern[str], lines: list[Span]) -> list[_Field]:
    return [(line, match) for line in lines if (match := pattern.fullmatch(line.text.strip()))]


def _header(lines: list[Span]) -> tuple[list[_Field], _Field | None, list[Span]]:
    """The alternatives, the number of voters, and the lines of the rankings."""
    for line, kind in _matching(_KIND, lines):
        if kind[1].casefold() not in _KINDS:
            raise error("unknown-layout", f"PrefLib data of type `{kind[1]}` holds no rankings", line)
    body = [line for line in lines if not line.text.lstrip().startswith("#")]
    return _matching(_ALTERNATIVE, lines), next(iter(_matching(_VOTERS, lines)), None), body


def _old_header(lines: list[Span]) -> tuple[list[_Field], _Field | None, list[Span]]:
    end = int(lines[0].text) + 1
    named, voters = _matching(_OLD_ALTERNATIVE, lines[1:end]), _matching(_OLD_VOTERS, lines[end : end + 1])
    if len(named) != end - 1 or not voters:
        raise error("unknown-layout", f"{end - 1} alternatives and the number of voters must follow", lines[0])
    return named, voters[0], lines[end + 1 :]


def _rankings(lines: list[Span], items: dict[int, int], collector: Collector) -> Iterator[_Ranking]:
    for line in lines:
        match = _RANKING.fullmatch(re.sub(r"\s*+([:,{}])\s*+", r"\1", " ".join(line.text.split())))
        if match is None:
            collector.faults.error("bad-ranking", "cannot read this ranking", line, "write it as `12: 3,{1,4},2`")
            continue
        groups = [re.findall("[0-9]+", group) for group in re.findall(r"\{.*?\}|[0-9]+", match[2])]
        ranked = [int(number) for group in groups for number in group]
        if unknown := [number for number in ranked if number not in items]:
            collector.faults.error("bad-ranking", f"no alternative has the number {unknown[0]}", line)
        elif len(set(ranked)) < len(ranked):
            collector.faults.error("bad-ranking", "this ranking has an alternative twice", line)
        else:
            places = np.repeat(np.arange(len(groups)), np.array([len(group) for group in groups], dtype=np.intp))
            yield _Ranking(line.line, int(match[1]), np.array([items[n] for n in ranked], dtype=np.intp), places)


def _pairs(rankings: list[_Ranking], source: Source, collector: Collector) -> Answers:
    """Each voter becomes a respondent, because the pairs of one ranking are far from independent."""
    log = collector.faults.log
    sizes = [len(ranking.items) * (len(ranking.items) - 1) // 2 for ranking in rankings]
    if sum(sizes) > MOST_PAIRS:
        raise error(
            "too-many-answers", f"the rankings give {sum(sizes):,} pairs; the limit is {MOST_PAIRS:,}", source.line(1)
        )
    if short := [ranking for ranking, size in zip(rankings, sizes, strict=True) if not size]:
        message = f"skipped {counted(sum(r.voters for r in short), 'ranking')} of fewer than two alternatives"
        log.note("skipped-rows", message, source.line(short[0].line))
    separate = sum(ranking.voters * size for ranking, size in zip(rankings, sizes, strict=True)) <= _MOST_SEPARATE_PAIRS
    if not separate:
        message = "there are too many voters to tell apart, so each pair counts as an independent answer"
        log.warning(
            "voters-pooled", message, source.line(1), "scores are not affected, but standard errors are too small"
        )
    blocks = [np.zeros((5, 0))]
    people: list[str] = []
    for ranking, size in zip(rankings, sizes, strict=True):
        if size:
            first, second = np.triu_indices(len(ranking.items), 1)
            outcome = np.where(ranking.places[first] == ranking.places[second], 0.5, 1.0)
            count, line = np.full(size, 1 if separate else ranking.voters), np.full(size, ranking.line)
            block = np.stack([ranking.items[first], ranking.items[second], outcome, count, line])
            blocks.append(np.tile(block, ranking.voters if separate else 1))
            for voter in range(ranking.voters if separate else 0):
                people += [f"{source.name}:{ranking.line}#{voter + 1}"] * size
    left, right, outcome, count, line = np.concatenate(blocks, axis=1)
    rows = Rows(left.astype(np.intp), right.astype(np.intp), outcome, count, line.astype(np.intp))
    return collector.answers(rows, people if separate else None)
