"""The admissible weights as an SMT-LIB script, in the logic QF_LRA."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from typing import Any

from pysmt.environment import Environment
from pysmt.smtlib.printers import SmtPrinter
from pysmt.typing import REAL

from dautool.certification.geometry import Condition
from dautool.certification.statements import Clause

_TAKEN = re.compile(
    "true|false|not|and|or|xor|ite|distinct|abs|div|mod|rem|to_real|to_int|is_int|let|forall|exists|match|par|as|_|"
    "assert|echo|exit|pop|push|reset|BINARY|DECIMAL|HEXADECIMAL|NUMERAL|STRING|[-+*/<=>!]*"
)


def smtlib_script(names: Sequence[str], clauses: Sequence[Clause]) -> str:
    with Environment() as environment:
        make = environment.formula_manager
        symbols = [make.Symbol(name, REAL) for name in _symbol_names(names)]

        def term(condition: Condition) -> Any:
            row = condition.assumption
            parts = [symbols[j] if value == 1 else make.Times(make.Real(value), symbols[j]) for j, value in row.terms]
            relation = {"<=": make.LE, "<": make.LT, "==": make.Equals}[row.relation]
            return relation(make.Plus(parts) if parts else make.Real(0), make.Real(row.bound))

        def text(formula: Any) -> str:
            SmtPrinter(stream := io.StringIO()).printer(formula)
            return stream.getvalue()

        lines = [f"(declare-fun {text(symbol)} () Real)" for symbol in symbols]
        lines += [f"(assert {text(make.Or([term(c) for c in clause]))})" for clause in dict.fromkeys(clauses)]
    return "".join(f"{line}\n" for line in ("(set-logic QF_LRA)", *lines, "(check-sat)"))


def _symbol_names(names: Sequence[str]) -> list[str]:
    """Each name, with `_` for a character that no symbol can hold, and with a number if SMT-LIB or another has it."""
    found: dict[str, None] = {}
    for name in names:
        symbol = plain = re.sub(r"[|\\\x00-\x1f\x7f]|^[.@]", "_", name)
        number = 0
        while symbol in found or (symbol in names and symbol != name) or (_TAKEN.fullmatch(symbol) and not number):
            symbol = f"{plain}_{(number := number + 1)}"
        found[symbol] = None
    return list(found)
