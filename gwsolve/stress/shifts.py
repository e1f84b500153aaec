"""Shifts chosen by expected losses, and measured on the rows' own."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gwsolve.arguments.arrays import Floats
from gwsolve.curves import RiskCurve, risk_curve
from gwsolve.reweighting import solve_problem
from gwsolve.rules.chi_square import ChiSquare
from gwsolve.rules.cvar import CVaR
from gwsolve.rules.kl import KL
from gwsolve.samples import Samples
from gwsolve.stress.findings import REPORTED_ESS, Band
from gwsolve.stress.intervals import Estimate
from gwsolve.stress.study import Study

ESS = np.array([1.0, 0.9, 0.8, 0.7, 0.6, REPORTED_ESS, 0.4, 0.3, 0.2, 0.1])


class Outlook(NamedTuple):
    """A curve, its interval, and the weights at `REPORTED_ESS`."""

    curve: RiskCurve
    band: Band
    weights: Floats


@dataclass(frozen=True, eq=False)
class Shifts:
    """Towards a higher loss or, with ``sign`` −1, a lower one."""

    study: Study
    sign: int

    def measured(self, weights: Floats, expected: Floats | None) -> Estimate:
        """``expected`` is given where the weights were chosen by it.

        The folds train on each other, so the noise of such a shift counts twice.
        """
        intervals, twice = self.study.intervals, 0.0
        if expected is not None:
            noise = (weights - self.study.base) * (intervals.losses - expected / intervals.unit)
            twice = float(noise @ noise)
        return intervals.mean(weights, twice)

    def worst(self, expected: Floats, regions: list[np.ndarray]) -> Outlook:
        """The worst of the shifts towards high expected losses and towards the ``regions``.

        χ² is the worst case at a given effective sample size. Where no region is confirmed and
        the interval does not clear the mean, the rise may be noise, and none is reported.
        """
        study, base = self.study, self.study.base
        samples = Samples.of(base.size, ChiSquare(), None, base, hold=study.rows.strata)
        scores = [self.sign * expected, *(1.0 * mask for mask in regions)]
        if len(regions) > 1:
            scores.append(self._by_region(regions))
        problems = [samples.problem(score) for score in scores]
        weights, estimates = base, [self.measured(base, None)]
        reported, is_confirmed, reach = base, bool(regions), []
        for ess in ESS[1:]:
            tried = [
                solve_problem(samples, problem, ChiSquare(ess=ess)).weights for problem in problems
            ]
            best = int(np.argmax([self.sign * (w @ study.intervals.losses) for w in tried]))
            found = self.measured(tried[best], None if best else expected)
            reach.append(found)
            # A milder shift is allowed too, so the curve never turns back.
            if self.sign * (found.mean - estimates[-1].mean) > 0:
                weights = tried[best]
            estimates.append(found if weights is tried[best] else estimates[-1])
            if ess == REPORTED_ESS:
                nearest = found.low if self.sign > 0 else found.high
                reported = weights
                is_confirmed |= bool(self.sign * (nearest - estimates[0].mean) > 0)
        if not is_confirmed:
            reported, estimates = base, [_widened(estimates[0], x) for x in [estimates[0], *reach]]
        risk, low, high = np.array(estimates).T
        return Outlook(RiskCurve(1 / ESS - 1, 1 / ESS - 1, risk, ESS), Band(low, high), reported)

    def ceilings(self) -> dict[str, RiskCurve]:
        """Worst cases that may pick single rows, as if outcomes could change too."""
        study, curves = self.study, {}
        for name, rule in (("kl", KL()), ("cvar", CVaR())):
            curve = risk_curve(
                self.sign * study.losses,
                rule,
                base_weights=study.base,
                hold=study.rows.strata,
                n_points=16,
                min_ess=ESS[-1],
            )
            curves[name] = RiskCurve(
                curve.strength, curve.divergence, self.sign * curve.risk, curve.ess
            )
        return curves

    def _by_region(self, regions: list[np.ndarray]) -> Floats:
        """Each row's score is the mean loss of the worst region that it is in, or of the rest."""
        losses, base = self.sign * self.study.intervals.losses, self.study.base
        rest = ~np.any(regions, axis=0)
        scores = np.full(base.size, -np.inf)
        for mask in [*regions, rest] if rest.any() else regions:
            scores[mask] = np.maximum(scores[mask], np.average(losses[mask], weights=base[mask]))
        return scores


def _widened(mean: Estimate, shifted: Estimate) -> Estimate:
    """The mean, with an interval that allows whatever the shift's does."""
    return Estimate(mean.mean, np.fmin(mean.low, shifted.low), np.fmax(mean.high, shifted.high))
