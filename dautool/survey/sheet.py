"""Delimited text as rows and columns that remember where they came from."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice

from dautool.diagnostics import Log, counted, error
from dautool.source import Source, Span

SEPARATORS = ",;\t"
_TITLE_LINES = 100
_MOST_ERRORS = 200
_FORMULA = re.compile(r"'*[=+\-@]")


def folded(text: str) -> str:
    """A header or choice word without its case and padding, and with one spelling for each character."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def likeness(text: str) -> str:
    """What two cells share if one is probably a slip for the other."""
    return folded(text).rstrip(".")


def shown(cell: str) -> str:
    """A cell in backticks, on one line and cut short, for a message."""
    text = " ".join(cell.split())
    return f"`{text if len(text) <= 80 else text[:77] + '...'}`" if text else "an empty cell"


class Faults:
    """The errors of one file. When nearly every row is wrong the first ones tell why, so the rest are only counted."""

    def __init__(self, source: Source, log: Log) -> None:
        self.source = source
        self.log = log
        self.count = 0

    def admits(self) -> bool:
        """Count one error, and say whether it is to be logged."""
        self.count += 1
        return self.count <= _MOST_ERRORS

    def error(self, code: str, message: str, span: Span | None, help: str | None = None) -> None:
        if self.admits():
            self.log.error(code, message, span, help)

    def close(self) -> None:
        if self.count > _MOST_ERRORS:
            self.log.note("more-errors", f"`{self.source.name}` has {counted(self.count - _MOST_ERRORS, 'more error')}")


@dataclass(frozen=True, eq=False)
class Header:
    """One way to read a line as the header."""

    source: Source
    separator: str
    line: int
    cells: Sequence[str]
    end: int
    """Its last line, since a quoted cell can hold line breaks."""
    missing: int = 0
    """How many of the first `cells` are not in the file."""

    @cached_property
    def keys(self) -> list[str]:
        return [folded(cell) for cell in self.cells]

    def find(self, name: str) -> int | None:
        """The column with this header."""
        found = [column for column, key in enumerate(self.keys) if key == folded(name)]
        if len(found) > 1:
            raise error("duplicate-column", f"two columns are called `{name}`", self.span(found[1]), "rename one")
        return found[0] if found else None

    def span(self, column: int) -> Span:
        return _cell_span(self.source, self.separator, self.line, max(column - self.missing, 0))


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows below a header, without the blank ones. Each row is at least as long as the header."""

    header: Header
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    faults: Faults

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, column: int) -> list[str]:
        """A column's cells, without padding."""
        cells = [row[column] for row in self.rows]
        clean = {cell: _clean(cell) for cell in set(cells)}
        return [clean[cell] for cell in cells]

    def span(self, row: int, column: int) -> Span:
        return _cell_span(self.header.source, self.header.separator, self.lines[row], column)

    def row_span(self, row: int) -> Span:
        return self.header.source.line(self.lines[row])

    def only(self, rows: Sequence[int]) -> Sheet:
        return replace(self, rows=[self.rows[row] for row in rows], lines=[self.lines[row] for row in rows])

    def error(self, code: str, message: str, row: int, column: int, help: str | None = None) -> None:
        if self.faults.admits():
            self.faults.log.error(code, message, self.span(row, column), help)


def possible_headers(source: Source) -> list[Header]:
    """Each of the first lines that hold anything, split by each separator that occurs in it, the likeliest first."""
    found: list[Header] = []
    filled = (line for line, text in enumerate(_lines(source, 1), 1) if text.strip(SEPARATORS + ' "\n'))
    for line in islice(filled, _TITLE_LINES):
        readings = []
        for separator in SEPARATORS:
            reader = csv.reader(_lines(source, line), delimiter=separator, skipinitialspace=True)
            try:
                cells = [_clean(cell) for cell in next(reader)]
            except csv.Error:
                continue
            if len(cells) > 1:
                readings.append(Header(source, separator, line, cells, line + reader.line_num - 1))
        found += sorted(readings, key=lambda header: (-fitting_rows(header), -len(header.cells)))
    return found


def fitting_rows(header: Header) -> int:
    """How many of the next rows have the header's width. The text of a header can hold the other separators."""
    return sum(len(row) == len(header.cells) for row in first_rows(header, 5))


def first_rows(header: Header, most: int) -> list[list[str]]:
    """A glimpse below a header that may be the wrong one, so nothing is reported."""
    reader = csv.reader(_lines(header.source, header.end + 1), delimiter=header.separator, skipinitialspace=True)
    try:
        return [[_clean(cell) for cell in row] for row in islice((row for row in reader if "".join(row).strip()), most)]
    except csv.Error:
        return []


def read_sheet(header: Header, faults: Faults) -> Sheet:
    """The rows below the header. One that cannot be matched to the columns is an error."""
    source, width = header.source, len(header.cells)
    _report_title(header, faults.log)
    rows: list[list[str]] = []
    lines: list[int] = []
    repeats: list[int] = []
    last = max(column for column, key in enumerate(header.keys) if key)
    heads = {form for cell in header.cells if cell for form in (cell, f" {cell}", f"{cell} ", folded(cell))}
    worded = all(key[0].isalpha() for key in header.keys if key)  # a matrix's row can hold its numbered names
    for line, row in _records(header, faults):
        if (
            len(row) == 1
            and row[0].strip(SEPARATORS + " ")
            and any(row[0].strip().count(other) >= width - 1 for other in SEPARATORS)
        ):
            faults.error("bad-row", "this row has another separator than the header", source.line(line))
            continue
        if len(row) < width:
            row += [""] * (width - len(row))
        elif len(row) > width and "".join(row[width:]).strip():
            advice = f"put a cell that holds `{header.separator}` in double quotes".replace("`\t`", "a tab")
            message = f"this row has {len(row)} cells, but the header has {width}"
            faults.error("extra-cells", message, source.line(line), advice)
            continue
        keys = [folded(cell.lstrip("\ufeff")) for cell in row[:width]] if row[last] in heads else []
        if keys == header.keys:
            repeats.append(line)
        elif keys and worded and sorted(keys) == sorted(header.keys):
            advice = "the rows below it would be misread; move them to a file of their own"
            faults.error("bad-row", "this row is the header in another order", source.line(line), advice)
        elif row[last].strip() or "".join(row).strip():
            rows.append(row)
            lines.append(line)
    if repeats:
        faults.log.note(
            "skipped-rows", f"skipped {counted(len(repeats), 'repeat')} of the header", source.line(repeats[0])
        )
    return Sheet(header, rows, lines, faults)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Rows as CSV. Text that a spreadsheet would run as a formula gets a `'` in front, which reading takes off."""
    stream = io.StringIO()
    guarded = ([f"'{c}" if isinstance(c, str) and _FORMULA.match(c.lstrip()) else c for c in row] for row in rows)
    csv.writer(stream, lineterminator="\n").writerows(guarded)
    return stream.getvalue()


def _clean(cell: str) -> str:
    cell = cell.strip().strip("\ufeff\u200b").strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _lines(source: Source, first: int) -> Iterator[str]:
    starts, text = source.line_starts, source.text
    for line in range(first, len(starts)):
        yield text[starts[line - 1] : starts[line]]
    if first <= len(starts):
        yield text[starts[-1] :]


def _records(header: Header, faults: Faults) -> Iterator[tuple[int, list[str]]]:
    """Each record with its first line. Quotes are strict, since one left open would swallow the rows below it."""
    source, separator = header.source, header.separator
    first = header.end + 1
    while first <= len(source.line_starts):
        reader = csv.reader(_lines(source, first), delimiter=separator, skipinitialspace=True, strict=True)
        line = first
        try:
            for row in reader:
                after = first + reader.line_num
                if after > line + 1:
                    _report_swallowed(header, line, row, faults.log)
                yield line, row
                line = after
            return
        except csv.Error as fault:
            text = source.line(line).text
            if len(text) > csv.field_size_limit():
                faults.error("bad-row", f"cannot read this row: {fault}", Span(source, *[source.line(line).start] * 2))
            elif _padded_row(separator).fullmatch(text):
                yield line, next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            else:
                advice = 'close the quote at the end of its cell, and write `""` for a quote inside it'
                faults.error(
                    "bad-row", "a double quote in this row is not closed where its cell ends", source.line(line), advice
                )
            first = line + 1


def _report_swallowed(header: Header, line: int, row: Sequence[str], log: Log) -> None:
    inner = (text for cell in row for text in cell.split("\n")[1:])
    if any(text.count(header.separator) >= max(len(header.cells) - 1, 2) for text in inner):
        message = "a quoted cell runs on over lines that look like rows of their own"
        log.warning("swallowed-rows", message, header.source.line(line), "if they are, remove the stray quotes")


def _report_title(header: Header, log: Log) -> None:
    above = [header.source.line(line) for line in range(1, header.line)]
    above = [span for span in above if span.text.strip(SEPARATORS + ' "')]
    if not above:
        return
    message = f"skipped {counted(len(above), 'line')} above the header"
    named = sum(map(bool, header.keys))
    full = [s for s in above if sum(bool(cell.strip()) for cell in s.text.split(header.separator)) >= named]
    if full:
        log.warning("rows-above-header", message, full[0], "if this line holds answers, move the header to the top")
    else:
        log.note("skipped-rows", message, above[0])


@cache
def _cell(separator: str) -> re.Pattern[str]:
    return re.compile(f' *+(?:"(?P<quoted>(?:[^"]|"")*+)"[^{separator}\n]*|(?P<plain>[^{separator}\n]*))')


@cache
def _padded_row(separator: str) -> re.Pattern[str]:
    """A line that strict reading refuses only for spaces after a closing quote."""
    cell = f' *+(?:"(?:[^"]|"")*+"[^\\S{separator}]*|(?!")[^{separator}]*+)'
    return re.compile(f"{cell}(?:{separator}{cell})*")


def _cell_span(source: Source, separator: str, line: int, column: int) -> Span:
    """The text of a cell without quotes and padding; the end of the row if the row is too short."""
    position = source.line_starts[line - 1]
    while True:
        match = _cell(separator).match(source.text, position)
        assert match is not None  # the pattern matches the empty text
        if column == 0:
            group = match.lastgroup or "plain"
            text = match[group]
            start = match.start(group) + len(text) - len(text.lstrip())
            return Span(source, start, start + len(text.strip()))
        if not source.text.startswith(separator, match.end()):
            return Span(source, match.end(), match.end())
        position, column = match.end() + 1, column - 1
