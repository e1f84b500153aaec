"""Which rules compiled code can solve by itself, on short problems."""

from functools import lru_cache
from typing import Any

import numpy as np

from gwsolve.kernels.closed.contract import BOUND, ESS, PENALTY
from gwsolve.rules.base import Rule
from gwsolve.rules.chi_square import ChiSquare
from gwsolve.rules.cressie_read import CressieRead
from gwsolve.rules.cvar import CVaR
from gwsolve.rules.kl import KL
from gwsolve.rules.power_divergence import PowerDivergence
from gwsolve.rules.spectral import READY_MADE, Spectral
from gwsolve.rules.total_variation import TotalVariation
from gwsolve.solvers.closed_forms import TAIL, TRANSFER, ClosedForm, PlainCall
from gwsolve.solvers.spectra import RankedCall

KINDS = {"radius": BOUND, "alpha": BOUND, "penalty": PENALTY, "ess": ESS}
#: Only these very classes: a subclass may override any step of a solve.
_CLASSES = frozenset((KL, ChiSquare, CressieRead, CVaR, TotalVariation))


def closed_form_of(rule: Rule, size: int) -> ClosedForm | None:
    if type(rule) not in _CLASSES:
        return None
    if not isinstance(rule, PowerDivergence):
        form = ClosedForm(TAIL if isinstance(rule, CVaR) else TRANSFER)
    elif rule.exponent >= 1:
        form = rule.closed_form
    else:
        return None
    return form if size <= form.method.longest else None


def plain_call_of(rule: Rule) -> PlainCall | RankedCall | None:
    """For a valid rule that is not set by ``ess``. It is checked once for each set of values."""
    if type(rule) is Spectral and type(rule.distortion) in READY_MADE:
        return RankedCall(rule.distortion)
    if type(rule) not in _CLASSES:
        return None
    try:
        return _plain_call(type(rule), **vars(rule))
    except (TypeError, ValueError):
        return None


@lru_cache(typed=True)
def _plain_call(kind: type[Rule], /, **params: Any) -> PlainCall | None:
    (rule := kind(**params)).validate()
    if (form := closed_form_of(rule, 1)) is None or rule.target_ess is not None:
        return None
    (name,) = rule.given_strengths()
    return PlainCall(form, np.array([params[name]], float), KINDS[name])
