"""A model checker for what a robot ought to do.

The names in `__all__` are the public API, with those of `dautool.belief`. Each is imported on first use, so that
importing the package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "1.0.0"

if TYPE_CHECKING:
    from dautool.api.asking import AskResult as AskResult
    from dautool.api.asking import ask as ask
    from dautool.api.beliefs.acting import belief_plan as belief_plan
    from dautool.api.beliefs.acting import belief_predict as belief_predict
    from dautool.api.beliefs.checking import UnderResult as UnderResult
    from dautool.api.beliefs.checking import check_under as check_under
    from dautool.api.beliefs.estimating import belief_choose as belief_choose
    from dautool.api.beliefs.estimating import belief_compare as belief_compare
    from dautool.api.beliefs.estimating import belief_equivalent as belief_equivalent
    from dautool.api.beliefs.estimating import belief_fit as belief_fit
    from dautool.api.beliefs.estimating import belief_world as belief_world
    from dautool.api.beliefs.explaining import belief_admissible as belief_admissible
    from dautool.api.beliefs.explaining import belief_rewards as belief_rewards
    from dautool.api.beliefs.session import BeliefResult as BeliefResult
    from dautool.api.certificates import CertifyResult as CertifyResult
    from dautool.api.certifying import certify as certify
    from dautool.api.checking import check as check
    from dautool.api.checking import learn as learn
    from dautool.api.comparing import DiffResult as DiffResult
    from dautool.api.comparing import diff as diff
    from dautool.api.discovering import ObligationsResult as ObligationsResult
    from dautool.api.discovering import obligations as obligations
    from dautool.api.experimenting import ExperimentResult as ExperimentResult
    from dautool.api.experimenting import experiment as experiment
    from dautool.api.explaining import Explanation as Explanation
    from dautool.api.explaining import explain as explain
    from dautool.api.exporting import ExportResult as ExportResult
    from dautool.api.exporting import export as export
    from dautool.api.formatting import FormatResult as FormatResult
    from dautool.api.formatting import fmt as fmt
    from dautool.api.ranking import RankResult as RankResult
    from dautool.api.ranking import rank as rank
    from dautool.api.results import CheckResult as CheckResult
    from dautool.api.sensitivity import SensitivityResult as SensitivityResult
    from dautool.api.sensitivity import sensitivity as sensitivity
    from dautool.api.simulating import SimulateResult as SimulateResult
    from dautool.api.simulating import simulate as simulate
    from dautool.api.simulating import simulate_answers as simulate_answers
    from dautool.diagnostics import Diagnostic as Diagnostic
    from dautool.diagnostics import InputError as InputError
    from dautool.reporting.page import report as report
else:
    _NAMES = {
        "api.asking": "AskResult ask",
        "api.beliefs.acting": "belief_plan belief_predict",
        "api.beliefs.checking": "UnderResult check_under",
        "api.beliefs.estimating": "belief_choose belief_compare belief_equivalent belief_fit belief_world",
        "api.beliefs.explaining": "belief_admissible belief_rewards",
        "api.beliefs.session": "BeliefResult",
        "api.certificates": "CertifyResult",
        "api.certifying": "certify",
        "api.checking": "check learn",
        "api.comparing": "DiffResult diff",
        "api.discovering": "ObligationsResult obligations",
        "api.experimenting": "ExperimentResult experiment",
        "api.explaining": "Explanation explain",
        "api.exporting": "ExportResult export",
        "api.formatting": "FormatResult fmt",
        "api.ranking": "RankResult rank",
        "api.results": "CheckResult",
        "api.sensitivity": "SensitivityResult sensitivity",
        "api.simulating": "SimulateResult simulate simulate_answers",
        "diagnostics": "Diagnostic InputError",
        "reporting.page": "report",
    }
    _HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'dautool' has no attribute {name!r}")
        return getattr(import_module(f"dautool.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
