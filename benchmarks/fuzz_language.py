"""Mutates .dau text and runs the commands on it: `python -m benchmarks.fuzz_language SECONDS [SEED]`.

Any exception but `InputError` is a failure, and so is a refusal that names no error, or a fault outside its file.
Case k of a seed is always the same text. Each distinct failure is printed once, cut down to the lines that matter.
"""

import argparse
import json
import random
import re
import sys
import time
import traceback
from pathlib import Path

import dautool
from dautool.views.check_json import check_json
from dautool.views.check_text import check_text
from dautool.views.diagnostics import diagnostic_json, diagnostic_text
from dautool.views.style import Style

PATH = Path(__file__).parents[1] / "examples" / "fuzzed.dau"
SLOW_SECONDS = 5

NAMED = """agent r
accumulate discounted 1/2
optimal weak_dominance
initial a
final d
atoms never
state a {p}
state "b c" {p, q}
const k = 2
const board = [[0, 1], [2, 3]]
weight w = 3
define ok = p | !q
define duty = O[r cstit: X ok]
a -[go]-> "b c" : w * board[1][0] @ 1/3
a -[go]-> c : -1 @ 2/3
a -[run]-> c : if k > 1 then min(w, 2) else 0.5
"b c" -[go]-> a : 1e-3
c -[back]-> a : 0.1 + 0.2
c -[quit]-> d
trace t = a -[run]-> (c a -[run]->)
describe p "plain words"
require one: O[r cstit: F<=k q given X p] | P[r dstit: does(go)]
require two at a, c: O[r sstit: G (p -> F q) & GF ok]
query three everywhere: A[p U<=3 q] <-> E (p W never) & [r dstit: q R duty]
query four: O[r sstit>=0.5: F d]
"""
LEARNED = """accumulate discounted 0.9
initial a
final c
weight w in [-5, 5]
assume w <= 2 * 2
a -[go]-> b : w + 1
a -[run]-> c : ?
b -[go]-> c : 2 * w
trace slow = a b c
trace fast = a c
trace none = a
prefer slow > fast : 7
prefer fast > slow : 2
prefer slow ~ none
require it: O[r cstit: does(go)]
"""
RULES = """accumulate min
const N = 3
var x : 0..N = 0
var on : bool = false
var mode : {idle, busy} = idle
when x < N -[right]-> x := x + 1, mode := busy : -x @ 0.9
when x < N -[right]-> skip : -1 @ 0.1
when !on & x % 2 == 0 -[flip]-> on := true : abs(x - 2)
define home = x == 0
final when x == N
trace t = {x=1, mode=busy} -[right]-> {x=2}
require it at "x=0,on=false,mode=idle": O[r cstit: F (on | x >= 2) given X home]
"""
TOKEN = re.compile(r'"[^"\n]*"|-\[|\]->|<->|->|[<>=!:]=|\.\.|\d[\d.e]*|\w+|\s+|.')
ODD = ["0", "-1", "1e100", "1e-100", "1/0", "999", '""', '"', "?", "(", ")", "[", "]", "{", "}", "\n", "\0", "é", "○"]
ODD += ["true", "false", "inf", "stop", "min", "expected", "worst_case", "best_case", "U", "FG", "<=0", "#", "\t", "/"]
KINDS = [r"-?\d.*", "[XFGAE]+", "[URW&|]|<?->", "[OP○]", ".stit", "[<>=!]=|[<>]", "[-+*/%]", "[a-z]", "[a-z]{2,4}"]
SEEDS = [NAMED, NAMED, NAMED.replace("discounted 1/2", "min"), LEARNED, RULES]
WORDS = ODD + sorted({token for text in SEEDS for token in TOKEN.findall(text)})
LINES = sorted({line for text in SEEDS for line in text.splitlines(keepends=True)})


def mutated(text: str, rng: random.Random) -> str:
    """One edit. Putting a token in place of one of its own kind mostly keeps the syntax, and so gets furthest."""
    lines, tokens = text.splitlines(keepends=True) or [""], TOKEN.findall(text) or [""]
    row, i = rng.randrange(len(lines)), rng.choice([k for k, token in enumerate(tokens) if token != " "] or [0])
    match rng.randrange(10):
        case 0:
            return "".join(lines[:row] + lines[row + 1 :])
        case 1:
            return "".join([*lines[:row], rng.choice(LINES), *lines[row:]])
        case 2:
            del tokens[i : i + rng.randint(1, 4)]
        case 3:
            tokens.insert(i, f"{rng.choice(WORDS)} ")
        case 4:
            start = rng.randrange(len(tokens))
            tokens[i : i + 1] = tokens[start : start + rng.randint(1, 8)]
        case _:
            i = rng.choice([k for k, token in enumerate(tokens) if kind_of(token)] or [0])
            tokens[i] = rng.choice([word for word in tokens + WORDS if kind_of(word) == kind_of(tokens[i])])
    return "".join(tokens)


def kind_of(token: str) -> int:
    """From 1, the first of `KINDS` that fits; or else 0."""
    return next((k for k, kind in enumerate(KINDS, 1) if re.fullmatch(kind, token)), 0)


def exercise(text: str) -> bool:
    """Whether the text was accepted."""
    style, result = Style.of(sys.stdout), None
    try:
        result = dautool.check(PATH, text=text, max_states=2000)
    except dautool.InputError as fault:
        diagnostics = fault.diagnostics
        assert any(d.severity == "error" for d in diagnostics), "refused with no error"
    else:
        diagnostics = result.diagnostics
        check_text(result, style, detail=True)
        json.dumps(check_json(result, False), allow_nan=False)
    for diagnostic in diagnostics:
        span = diagnostic.span
        assert span is None or 0 <= span.start <= span.end <= len(span.source.text), "a place outside the file"
        diagnostic_text(diagnostic, style)
        diagnostic_json(diagnostic)
    if result is not None and len(text) % 8 == 0:  # it is slower, so only now and then
        dautool.obligations(PATH, text=text, max_states=2000)
    return result is not None


def failure_of(text: str) -> str | None:
    try:
        exercise(text)
    except Exception as fault:
        place = traceback.extract_tb(fault.__traceback__)[-1]
        return f"{type(fault).__name__} at {Path(place.filename).name}:{place.lineno}"
    return None


def cut_down(text: str, failure: str | None) -> str:
    lines = text.splitlines(keepends=True)
    for row in reversed(range(len(lines))):
        if failure_of("".join(lines[:row] + lines[row + 1 :])) == failure:
            del lines[row]
    return "".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    arguments = parser.parse_args()
    end, cases, accepted, failures = time.monotonic() + arguments.seconds, 0, 0, set[str | None]()
    while time.monotonic() < end:
        rng, start = random.Random(f"{arguments.seed} {cases}"), time.process_time()
        text = rng.choice(SEEDS)
        for _ in range(rng.choice((1, 1, 2, 3))):
            text = mutated(text, rng)
        try:
            accepted += exercise(text)
        except Exception as fault:
            if (failure := failure_of(text)) not in failures:
                failures.add(failure)
                print(f"case {cases}: {failure}: {fault}\n{cut_down(text, failure)}", flush=True)
        else:
            if time.process_time() - start > SLOW_SECONDS:
                print(f"case {cases} is slow:\n{text}", flush=True)
        cases += 1
    print(f"{cases:,} cases, {accepted:,} accepted, {len(failures)} distinct failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
