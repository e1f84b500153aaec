"""The numbers along a risk curve, from one forward sweep and a few backward ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.numerics.measures import chi_square
from gwsolve.solvers.geometric.sweep import Sweep, cost_at
from gwsolve.solvers.ode.runs import Run
from gwsolve.solvers.scaled import ScaledProblem

#: Each χ² is interpolated through this many measured ones, and again through fewer, to check.
_KNOTS = 5
#: The share of ``tol`` by which those may differ in the ess, relatively.
_INTERPOLATION_SHARE = 1 / 2
#: Each knot more is taken to gain at most this factor, lest two interpolants agree by chance.
_MOST_GAIN = 8


class Outline(NamedTuple):
    """At each time: GW², the risk less the mean, and χ²."""

    costs: Floats
    gains: Floats
    chi_squares: Floats


def outline(
    sweep: Sweep, times: Sequence[float], end: Run, scaled: ScaledProblem, tol: float
) -> Outline:
    """Follow a fresh sweep through rising ``times``, which come before the run at the ``end``.

    Only χ² needs the weights. Over many nodes it is smooth in the time, and its ratio to the cost
    more so. That ratio is measured wherever interpolating it is least sure, until it is sure
    and has foreseen the last measurement.
    """
    first_level, costs, gains = sweep.point.probe.level, [], []
    for time in times:
        sweep.run_to(time)
        costs.append(cost_at(sweep.point))
        gains.append(sweep.point.probe.level - first_level + costs[-1] / (2 * time))
    places, scales = np.log([*times, end.time]), np.array([*costs, end.cost])

    def ratio(run: Run) -> float:
        return math.log(chi_square(run.weights, scaled.base) / run.cost)

    known, surprise = {len(times): ratio(end)}, math.inf
    while True:
        ratios, doubts = np.array([_estimate(places, known, i) for i in range(places.size)]).T
        chi_squares = scales * np.exp(ratios)
        # A relative error in χ² is this much of one in the ess.
        shares = chi_squares / (1 + chi_squares)
        index = int(np.argmax(doubts * shares))
        is_sure = doubts[index] * shares[index] <= _INTERPOLATION_SHARE * tol
        if len(known) == places.size or (is_sure and surprise <= tol):
            return Outline(scales[:-1], np.array(gains), chi_squares[:-1])
        if is_sure or len(known) < _KNOTS:
            index = int(np.abs(places[:, None] - places[list(known)]).min(axis=1).argmax())
        known[index] = ratio(sweep.branch(times[index]).result())
        if len(known) > _KNOTS:
            surprise = abs(known[index] - ratios[index]) * shares[index]


def _estimate(places: Floats, known: dict[int, float], index: int) -> tuple[float, float]:
    """The polynomial through the nearest knots, and what the last of them added, by Neville."""
    if index in known:
        return known[index], 0.0
    knots = sorted(known, key=lambda knot: abs(places[knot] - places[index]))[:_KNOTS]
    offsets, values = places[knots] - places[index], np.array([known[knot] for knot in knots])
    estimate, doubt = values[0], 0.0
    for order in range(1, len(knots)):
        near, far = offsets[:-order], offsets[order:]
        values = (far * values[:-1] - near * values[1:]) / (far - near)
        estimate, doubt = values[0], max(abs(values[0] - estimate), doubt / _MOST_GAIN)
    return estimate, doubt
