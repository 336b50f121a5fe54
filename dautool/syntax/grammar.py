"""The lark parser for one statement."""

from __future__ import annotations

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import lark
import platformdirs

from dautool import __version__

_PACKAGE = Path(__file__).parents[1]
_PLACES = (_PACKAGE / "grammars" / "dau.lark", _PACKAGE.parent / "grammars" / "dau.lark")  # a wheel, a checkout


@cache
def statement_parser() -> lark.Lark:
    """Building the tables takes longer than checking a small model, so lark keeps them in the user's cache."""
    grammar = next(place for place in _PLACES if place.exists()).read_text(encoding="utf-8")
    folder = platformdirs.user_cache_path("dautool")
    with suppress(OSError):  # lark works without a cache
        folder.mkdir(parents=True, exist_ok=True)
    tables = folder / f"grammar-{__version__}-lark{lark.__version__}-{sys.implementation.cache_tag}"
    return lark.Lark(
        grammar, parser="lalr", lexer="basic", keep_all_tokens=True, maybe_placeholders=False, cache=str(tables)
    )
