"""Optional dependencies."""

from __future__ import annotations

from importlib.util import find_spec

from dautool.diagnostics import error
from dautool.source import Span


def require(module: str, extra: str, purpose: str, span: Span | None = None) -> None:
    """Fail with the install command unless `module`, which the extra provides, can be imported."""
    if find_spec(module) is None:
        advice = f'in a clone of dautool, run `pip install ".[{extra}]"`'
        raise error("missing-extra", f"{purpose} needs `{module}`, which is not installed", span, advice)
