"""A batch through the compiled loop."""

from copy import copy

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.batch.reweightings import Reweightings
from gwsolve.batch.row_arguments import Batch, given_strength
from gwsolve.errors import ConvergenceError
from gwsolve.kernels.closed.contract import ESS
from gwsolve.kernels.closed.row_loop import FIELDS
from gwsolve.rules.compiled import KINDS
from gwsolve.solvers.closed_forms import TAIL, ClosedForm


def solve_in_one_pass(form: ClosedForm, batch: Batch, base: Floats) -> Reweightings:
    """``base`` is the distribution of every row, unless each has its own."""
    rule, ess = batch.rule, batch.rule.target_ess
    name = given_strength(rule) if ess is None else "ess"
    strengths = batch.strengths
    if strengths is None:
        strengths = np.array([getattr(rule, name) if ess is None else ess], float)
    bases, scales = base[None], np.ones(1)
    if batch.bases is not None and batch.totals is not None:
        bases, scales = batch.bases, 1 / batch.totals
    kind = KINDS[name]
    weights, table = form.solve_rows(
        batch.losses, bases, scales, strengths, kind, rule.reaches_absent
    )
    found = dict(zip(FIELDS, table, strict=True))
    if (is_lost := np.isnan(found["risk"])).any():
        raise ConvergenceError(
            f"{rule!r} overflowed in row {is_lost.argmax()}; "
            "narrow the range of its losses or weights"
        )
    values = found["bound"] if kind == ESS else np.broadcast_to(strengths, len(weights))
    return Reweightings(
        _columns(weights, found, is_ball=form.method is not TAIL),
        strengths=(copy(rule), rule.strengths[0] if kind == ESS else name, values),
    )


def _columns(weights: Floats, found: dict[str, Floats], is_ball: bool) -> dict[str, Floats | None]:
    risk, divergence, penalty = found["risk"], found["divergence"], found["penalty"]
    return {
        "weights": weights,
        "risk": risk,
        "objective": found["objective"],
        "divergence": divergence if is_ball else None,
        "penalty": penalty if is_ball else None,
        "ess": found["ess"],
        "error": np.zeros(risk.size),
        "threshold": None if is_ball else found["threshold"],
    }
