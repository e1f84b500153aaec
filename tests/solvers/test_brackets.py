"""Bounds hold whatever the solution, and are tight at the right one."""

from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np
import pytest

import gwsolve as gw
from gwsolve.samples import Samples

POWERS = [-4, -1, 0, 0.5, 1.001, 3, 20]
STRENGTHS = [{"radius": 0.3}, {"penalty": 0.6}]
RULES = [
    *(ball(**given) for ball in (gw.KL, gw.ChiSquare, gw.TotalVariation) for given in STRENGTHS),
    *(gw.CressieRead(power, **given) for power in POWERS for given in STRENGTHS),
    gw.KL(radius=0),
    gw.KL(radius=np.inf),
    gw.ChiSquare(penalty=np.inf),
    gw.CressieRead(0, penalty=0),
    gw.CVaR(0.2),
    gw.CVaR(1),
    gw.Spectral(np.sqrt),
]
ROWS = np.arange(40)
LABELS = [{}, {"hold": ROWS % 3}, {"groups": ROWS % 7}, {"groups": ROWS % 7, "hold": ROWS % 2}]
RNG = np.random.default_rng(0)
LOSSES, BASE = RNG.normal(size=40).round(1), RNG.random(40) * (ROWS != 3)


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_the_right_solution_is_bracketed_tightly(rule):
    for labels in LABELS:
        result = gw.reweight(LOSSES, rule, base_weights=BASE, certify=True, **labels)
        lower, upper = result.bounds
        assert lower - 1e-8 <= result.objective <= upper + 1e-8
        assert 0 < upper - lower < 1e-8


@pytest.mark.parametrize("rule", RULES, ids=repr)
@pytest.mark.parametrize("hold", [None, ROWS % 3])
def test_a_wrong_solution_cannot_break_the_bounds(rule, hold):
    rng = np.random.default_rng(1)
    problem = Samples.of(40, rule, None, BASE, None, hold).problem(LOSSES)
    right = rule.solution(problem)
    least, most = rule.bounds(problem, right)
    size = right.weights.size
    greedy, timid = (np.eye(size)[pick(problem.losses)] for pick in (np.argmax, np.argmin))
    noisy = [right.weights * np.exp(s * rng.normal(size=size)) for s in (1e-9, 1e-3, 3)]
    for weights in (
        greedy,
        timid,
        *noisy,
        2 * right.weights,
        rng.normal(size=size),
        greedy * np.nan,
    ):
        for penalty in (None, 0.0, 1e-200, 1e-3, right.penalty, 30.0, 1e200, np.inf, np.nan, -1.0):
            wrong = replace(right, weights=weights, penalty=penalty, divergence=0.0)
            lower, upper = rule.bounds(problem, wrong)
            assert -np.inf < lower <= most
            assert least <= upper < np.inf


def test_a_solution_outside_the_ball_is_seen_to_claim_too_much():
    class Overspending(gw.KL):
        def solve(self, problem):
            return gw.KL(radius=1.01 * self.radius).solve(problem)

    result = gw.reweight(LOSSES, Overspending(radius=0.3), certify=True)
    assert result.objective > result.bounds[1] + 1e-3


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1), (0, 1e-150), (-3e150, 1e150)])
@pytest.mark.parametrize("strength", [1e-14, 1e-3, 0.05])
def test_rounding_is_allowed_for(offset, scale, strength):
    """Against closed forms in 60 digits, with no tolerance."""
    losses = offset + scale * np.random.default_rng(2).random(50)
    with localcontext(prec=60):
        exact, rho = sorted(map(Decimal, losses)), Decimal(strength)
        mean, price = sum(exact) / 50, Decimal(scale / strength)
        variance = sum((loss - mean) ** 2 for loss in exact) / 50
        tilts = [((loss - mean) / price).exp() for loss in exact]
        given = [min(max(rho - Decimal(rank) / 50, 0), Decimal(1) / 50) for rank in range(50)]
        moved = sum(mass * (exact[-1] - loss) for mass, loss in zip(given, exact, strict=True))
        truths = {
            gw.ChiSquare(radius=strength): mean + (rho * variance).sqrt(),
            gw.KL(penalty=scale / strength): mean + price * (sum(tilts) / 50).ln(),
            gw.TotalVariation(radius=strength): mean + moved,
            gw.CVaR(0.5): sum(exact[25:]) / 25,
            gw.Spectral.extremile(2): sum(max(a, b) for a in exact for b in exact) / 2500,
        }
    for rule, truth in truths.items():
        lower, upper = gw.reweight(losses, rule, certify=True).bounds
        assert Decimal(lower) <= truth <= Decimal(upper)
        assert upper - lower <= 1e-9 * scale + 1e-14 * abs(offset)
