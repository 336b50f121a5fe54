"""The result of `certify`, as text and as JSON."""

from __future__ import annotations

import shlex
from fractions import Fraction
from typing import Literal, NotRequired, TypedDict

import numpy as np

from dautool import limits
from dautool.api.certificates import Certificate, CertifyResult, Witness
from dautool.certification.wording import readable, region_text
from dautool.diagnostics import counted
from dautool.model.numbers import number_text
from dautool.views.check_json import ModelJson
from dautool.views.check_text import extent, state_list
from dautool.views.style import Style, Tone

_MOST_WEIGHTS = 12


class WitnessJson(TypedDict):
    state: str
    holds: bool
    weights: dict[str, str]


class CertifiedJson(TypedDict):
    always: list[str]
    never: list[str]
    depends: list[str]
    unknown: list[str]


class CertifiedCountsJson(TypedDict):
    always: int
    never: int
    depends: int
    unknown: int


class CertificateJson(TypedDict):
    name: str
    kind: Literal["require", "query"]
    line: int | None
    formula: str
    verdict: bool | None
    counts: CertifiedCountsJson
    certified: NotRequired[CertifiedJson]
    witnesses: NotRequired[list[WitnessJson]]
    counterexample: WitnessJson | None
    region: str | None


class AdmissibleJson(TypedDict):
    unknowns: list[str]
    answers: float
    confidence: float | None


class CertifyJson(TypedDict):
    file: str
    model: ModelJson
    optimal: str
    admissible: AdmissibleJson
    specs: list[CertificateJson]


def certify_json(result: CertifyResult, summary: bool = False) -> CertifyJson:
    """A `summary` leaves out whatever lists states."""
    size = result.model
    return {
        "file": result.file,
        "model": {"states": size.states, "choices": size.choices, "transitions": size.transitions},
        "optimal": result.criterion,
        "admissible": {"unknowns": list(result.unknowns), "answers": result.answers, "confidence": result.confidence},
        "specs": [_certificate_json(spec, summary) for spec in result.specs],
    }


def _certificate_json(spec: Certificate, summary: bool) -> CertificateJson:
    always, never, depends, unknown = map(list, (spec.always, spec.never, spec.depends, spec.unknown))
    document: CertificateJson = {
        "name": spec.name,
        "kind": spec.kind,
        "line": spec.line,
        "formula": spec.formula,
        "verdict": spec.verdict,
        "counts": {"always": len(always), "never": len(never), "depends": len(depends), "unknown": len(unknown)},
        "counterexample": None if spec.counterexample is None else _witness_json(spec.counterexample),
        "region": spec.region,
    }
    if not summary:
        document["certified"] = {"always": always, "never": never, "depends": depends, "unknown": unknown}
        document["witnesses"] = [_witness_json(witness) for witness in spec.witnesses]
    return document


def _witness_json(witness: Witness) -> WitnessJson:
    weights = {name: str(value) for name, value in witness.weights.items()}
    return {"state": witness.state, "holds": witness.holds, "weights": weights}


def certify_text(result: CertifyResult, style: Style, *, summary: bool = False) -> list[str]:
    """A `summary` says nothing of the states that a spec does not name."""
    size, discount = result.model, result.problem.model.discount
    accumulation = "min" if discount is None else f"discounted {number_text(discount)}"
    lines = [
        f"{style.paint(result.file, 'bold')}: {counted(size.states, 'state')}, {accumulation}, {result.criterion}",
        f"admissible: {_admissible(result)}",
    ]
    for index in range(len(result.specs)):
        lines += ["", *_certificate_text(result, index, style, summary)]
    verdicts = [spec.verdict for spec in result.specs if spec.kind == "require"]
    words = {True: "certified", False: "can fail", None: "unknown"}
    tally = ", ".join(f"{verdicts.count(verdict)} {word}" for verdict, word in words.items() if verdict in verdicts)
    return [*lines, "", f"{counted(len(verdicts), 'requirement')}: {tally}"] if verdicts else lines


def _admissible(result: CertifyResult) -> str:
    weights = result.problem.model.weights
    if not weights.unknowns:
        return "the known weights"
    bounded = any(unknown.low is not None or unknown.high is not None for unknown in weights.unknowns)
    limits = ["the bounds"] * bounded + ["the assumptions"] * bool(weights.assumptions)
    if result.answers:
        how = ", strictly" if result.confidence is None else f" at {100 * result.confidence:.10g}% confidence"
        limits.append(counted(result.answers, "answer") + how)
    within = " and ".join(filter(None, (", ".join(limits[:-1]), *limits[-1:])))
    return f"{counted(len(weights.unknowns), 'unknown')}, " + (f"limited by {within}" if limits else "with any values")


def _certificate_text(result: CertifyResult, index: int, style: Style, summary: bool) -> list[str]:
    spec, findings, names = result.specs[index], result.findings, result.problem.model.state_names
    named, (never, always) = result.problem.specs[index].states, findings.proved[index]
    masks = {"never": never, "depends": findings.depends(index), "unknown": findings.unknown(index), "always": always}
    word = next((word for word, mask in masks.items() if mask[named].any()), "always")
    states = named[masks[word][named]]
    tone: Tone = "yellow" if spec.verdict is None else "blue" if spec.kind == "query" else _TONES[spec.verdict]
    whole = result.problem.specs[index].where == "everywhere" and len(states) == len(named)
    where = "every reachable state" if whole else state_list(states[:50].tolist(), len(states), names)
    lines = [f"{spec.kind} {spec.name}: {spec.formula}", f"  {style.paint(_PHRASES[word], tone)} in {where}"]
    if spec.region is not None:
        nowhere = "no admissible weights make it hold in all the states that it names"
        shown = region_text(findings.regions[index], result.unknowns, readable)
        when = "exactly when" if shown == spec.region else "when about"
        lines.append(f"  {nowhere if shown == 'false' else f'holds {when} {shown}'}")
    if word == "depends":
        first = 2 * int(np.count_nonzero(masks[word][: states[0]]))
        lines += map(_witness_text, spec.witnesses[first : first + 2])
    elif spec.counterexample is not None and spec.counterexample.weights:
        lines.append(_witness_text(spec.counterexample))
    if not summary:
        lines += [f"  {word + ':':8} {extent(masks[word], names)}" for word in _PHRASES if masks[word].any()]
    return lines


def _witness_text(witness: Witness) -> str:
    settings = [
        ("--set=" if name.startswith("-") else "--set ") + shlex.quote(f"{name}={_settable(value)}")
        for name, value in witness.weights.items()
    ]
    shown = " ".join(settings) if len(settings) <= _MOST_WEIGHTS else "weights that `--json` lists"
    return f"  {'holds' if witness.holds else 'fails'} in {witness.state} with {shown}"


def _settable(value: Fraction) -> str:
    """A decimal can be longer than `--set` allows where the quotient is not."""
    return text if len(text := number_text(value)) <= limits.DIGITS else str(value)


_TONES: dict[bool, Tone] = {True: "green", False: "red"}
_PHRASES = {"always": "always holds", "never": "never holds", "depends": "depends on the weights", "unknown": "unknown"}
