"""A model checker for what a robot ought to do.

The names in `__all__` are the public API, with those of `dautool.belief`. Each is imported on first use, so that
importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from dautool.api.checking import check, learn
    from dautool.api.explaining import Explanation, explain
    from dautool.api.formatting import FormatResult, fmt
    from dautool.api.results import CheckResult
    from dautool.diagnostics import Diagnostic, InputError

_HOMES = {
    "CheckResult": "api.results",
    "Diagnostic": "diagnostics",
    "Explanation": "api.explaining",
    "FormatResult": "api.formatting",
    "InputError": "diagnostics",
    "check": "api.checking",
    "explain": "api.explaining",
    "fmt": "api.formatting",
    "learn": "api.checking",
}
__all__ = [
    "CheckResult",
    "Diagnostic",
    "Explanation",
    "FormatResult",
    "InputError",
    "check",
    "explain",
    "fmt",
    "learn",
]

for _package in ("check", "learn", "simulate"):  # TEMPORARY: these packages are about to be renamed
    import_module(f"dautool.{_package}")
    del globals()[_package]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'dautool' has no attribute {name!r}")
        return getattr(import_module(f"dautool.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
