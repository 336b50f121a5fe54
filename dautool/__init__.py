"""A model checker for what a robot ought to do.

The names in `__all__` are the public API, with those of `dautool.belief`. Each is imported on first use, so that
importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "1.0.0"

if TYPE_CHECKING:
    from dautool.api.asking import AskResult, ask
    from dautool.api.beliefs.acting import belief_plan, belief_predict
    from dautool.api.beliefs.checking import UnderResult, check_under
    from dautool.api.beliefs.estimating import (
        belief_choose,
        belief_compare,
        belief_equivalent,
        belief_fit,
        belief_world,
    )
    from dautool.api.beliefs.explaining import belief_admissible, belief_rewards
    from dautool.api.beliefs.session import BeliefResult
    from dautool.api.certificates import CertifyResult
    from dautool.api.certifying import certify
    from dautool.api.checking import check, learn
    from dautool.api.comparing import DiffResult, diff
    from dautool.api.discovering import ObligationsResult, obligations
    from dautool.api.experimenting import ExperimentResult, experiment
    from dautool.api.explaining import Explanation, explain
    from dautool.api.exporting import ExportResult, export
    from dautool.api.formatting import FormatResult, fmt
    from dautool.api.ranking import RankResult, rank
    from dautool.api.results import CheckResult
    from dautool.api.sensitivity import SensitivityResult, sensitivity
    from dautool.api.simulating import SimulateResult, simulate, simulate_answers
    from dautool.diagnostics import Diagnostic, InputError
    from dautool.reporting.page import report

_HOMES = {
    "AskResult": "api.asking",
    "BeliefResult": "api.beliefs.session",
    "CertifyResult": "api.certificates",
    "CheckResult": "api.results",
    "Diagnostic": "diagnostics",
    "DiffResult": "api.comparing",
    "ExperimentResult": "api.experimenting",
    "Explanation": "api.explaining",
    "ExportResult": "api.exporting",
    "FormatResult": "api.formatting",
    "InputError": "diagnostics",
    "ObligationsResult": "api.discovering",
    "RankResult": "api.ranking",
    "SensitivityResult": "api.sensitivity",
    "SimulateResult": "api.simulating",
    "UnderResult": "api.beliefs.checking",
    "ask": "api.asking",
    "belief_admissible": "api.beliefs.explaining",
    "belief_choose": "api.beliefs.estimating",
    "belief_compare": "api.beliefs.estimating",
    "belief_equivalent": "api.beliefs.estimating",
    "belief_fit": "api.beliefs.estimating",
    "belief_plan": "api.beliefs.acting",
    "belief_predict": "api.beliefs.acting",
    "belief_rewards": "api.beliefs.explaining",
    "belief_world": "api.beliefs.estimating",
    "certify": "api.certifying",
    "check": "api.checking",
    "check_under": "api.beliefs.checking",
    "diff": "api.comparing",
    "experiment": "api.experimenting",
    "explain": "api.explaining",
    "export": "api.exporting",
    "fmt": "api.formatting",
    "learn": "api.checking",
    "obligations": "api.discovering",
    "rank": "api.ranking",
    "report": "reporting.page",
    "sensitivity": "api.sensitivity",
    "simulate": "api.simulating",
    "simulate_answers": "api.simulating",
}
__all__ = [
    "AskResult",
    "BeliefResult",
    "CertifyResult",
    "CheckResult",
    "Diagnostic",
    "DiffResult",
    "ExperimentResult",
    "Explanation",
    "ExportResult",
    "FormatResult",
    "InputError",
    "ObligationsResult",
    "RankResult",
    "SensitivityResult",
    "SimulateResult",
    "UnderResult",
    "ask",
    "belief_admissible",
    "belief_choose",
    "belief_compare",
    "belief_equivalent",
    "belief_fit",
    "belief_plan",
    "belief_predict",
    "belief_rewards",
    "belief_world",
    "certify",
    "check",
    "check_under",
    "diff",
    "experiment",
    "explain",
    "export",
    "fmt",
    "learn",
    "obligations",
    "rank",
    "report",
    "sensitivity",
    "simulate",
    "simulate_answers",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'dautool' has no attribute {name!r}")
        return getattr(import_module(f"dautool.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
