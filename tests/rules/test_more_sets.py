"""Spectral risks, Cressie–Read balls of every power and the rest, against models written here."""

import math
import pickle
from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import rankdata

import gwsolve as gw
from gwsolve.testing import check_against_cvxpy, check_rule

POWERS = [-3, -1, -0.3, 0, 0.2, 0.5, 0.8, 1]
SPECTRA = [
    gw.Spectral.extremile(2.5),
    gw.Spectral.exponential(4),
    gw.Spectral.mean_cvar(0.3, 0.6),
    gw.Spectral(np.sqrt),
]


def generated(seed, size=9):
    """Losses, tied for odd seeds; base weights; and strata."""
    rng = np.random.default_rng(seed)
    losses, base = rng.normal(size=size), rng.uniform(0.2, 1, size)
    return losses.round() if seed % 2 else losses, base / base.sum(), np.arange(size) % 3


def masses_kept(weights, base, strata):
    return [cp.sum(weights[strata == s]) == base[strata == s].sum() for s in np.unique(strata)]


def divergence(weights, base, power):
    if power in (0, 1):
        return cp.sum(cp.rel_entr(weights, base) if power else cp.rel_entr(base, weights))
    return (base @ cp.power(weights / base, power) - 1) / (power * (power - 1))


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize(("seed", "name", "value"), [(0, "radius", 0.2), (1, "penalty", 0.8)])
def test_cressie_read_matches_its_definition(power, is_held, seed, name, value):
    losses, base, strata = generated(seed)
    weights = cp.Variable(losses.size, nonneg=True)
    spent, kept = divergence(weights, base, power), masses_kept(weights, base, strata * is_held)
    ball = [spent <= value] if name == "radius" else []
    best = cp.Problem(cp.Maximize(losses @ weights - (0 if ball else value * spent)), kept + ball)
    best.solve(cp.CLARABEL)
    rule = gw.CressieRead(power, **{name: value})
    result = gw.reweight(losses, rule, base_weights=base, hold=strata if is_held else None)
    assert result.objective == pytest.approx(best.value, abs=1e-6)
    assert result.weights == pytest.approx(weights.value, abs=1e-3)
    assert result.penalty == pytest.approx(ball[0].dual_value if ball else value, rel=1e-3)


@pytest.mark.parametrize("power", [-200, -1, -1e-9, 0, 1e-9, 0.5, 1 - 1e-9])
@pytest.mark.parametrize("ess", [1 - 1e-12, 0.9, 0.05])
@pytest.mark.parametrize("hold", [None, np.arange(500) % 3])
def test_the_three_strengths_of_a_low_power_agree(power, ess, hold):
    losses = np.random.default_rng(0).standard_t(3, 500) ** 2
    found = gw.reweight(losses, gw.CressieRead(power, ess=ess), hold=hold)
    assert found.ess == pytest.approx(ess, rel=1e-7)
    for rule in (found.rule, gw.CressieRead(power, penalty=found.penalty)):
        assert gw.reweight(losses, rule, hold=hold).weights == pytest.approx(found.weights, 1e-6)


@pytest.mark.parametrize(("power", "cost"), [(0.5, 2.0), (0, math.inf), (-1, math.inf)])
@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_an_unbounded_low_power_takes_the_largest_loss(power, cost, solver):
    result = gw.reweight(np.arange(4), gw.CressieRead(power, radius=np.inf), solver=solver)
    assert (result.risk, result.divergence) == pytest.approx((3, cost), rel=1e-3)


@pytest.mark.parametrize("rule", SPECTRA, ids=repr)
@pytest.mark.parametrize("seed", [0, 1])
def test_a_spectral_risk_is_the_maximum_over_its_set(rule, seed):
    """No subset may hold more than the distortion of its base mass."""
    losses, base, _ = generated(seed, size=7)
    subsets = np.array(
        [np.isin(range(7), rows) for count in range(1, 7) for rows in combinations(range(7), count)]
    )
    best = linprog(-losses, subsets, rule.distortion(subsets @ base), np.ones((1, 7)), [1])
    assert gw.reweight(losses, rule, base_weights=base).risk == pytest.approx(-best.fun, abs=1e-9)


def test_the_ready_made_spectra_are_what_they_say():
    losses = generated(0)[0]
    risk = lambda rule: gw.reweight(losses, rule).risk  # noqa: E731
    assert risk(gw.Spectral.extremile(2)) == pytest.approx(np.maximum.outer(losses, losses).mean())
    mixed = 0.6 * risk(gw.CVaR(0.3)) + 0.4 * losses.mean()
    assert risk(gw.Spectral.mean_cvar(0.3, 0.6)) == pytest.approx(mixed)
    assert risk(gw.Spectral(lambda t: min(t / 0.3, 1))) == pytest.approx(risk(gw.CVaR(0.3)))
    weights = gw.reweight(np.arange(4), gw.Spectral.exponential(2)).weights
    assert weights[1:] / weights[:-1] == pytest.approx(math.exp(2 / 4))
    assert [pickle.loads(pickle.dumps(rule)) for rule in SPECTRA] == SPECTRA


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_a_held_spectral_risk_is_each_stratums_own(solver):
    (losses, base, strata), rule = generated(2), gw.Spectral.extremile(3)
    parts = [
        gw.reweight(losses[strata == s], rule, base_weights=base[strata == s]) for s in range(3)
    ]
    expected = np.bincount(strata, base) @ [part.risk for part in parts]
    held = gw.reweight(losses, rule, base_weights=base, hold=strata, solver=solver)
    assert held.risk == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gw.Spectral(np.square), "concave"),
        (lambda: gw.Spectral(lambda t: 2 * t), "from 0 to 1"),
        (lambda: gw.Spectral(lambda t: 3 * t - 2 * t * t), "non-decreasing"),
        (lambda: gw.Spectral([0.5, 0.5]), "must be a function"),
        (lambda: gw.Spectral.extremile(0.5), "order"),
        (lambda: gw.Spectral.mean_cvar(0.1, 2), "weight"),
    ],
)
def test_a_bad_distortion_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize("alpha", [0.05, 0.3, 0.5, 1])
def test_cvar_gives_the_threshold_of_its_dual(alpha, solver):
    losses, base, _ = generated(0, size=30)
    result = gw.reweight(losses, gw.CVaR(alpha), base_weights=base, solver=solver)
    dual = result.threshold + base @ np.maximum(losses - result.threshold, 0) / alpha
    assert result.threshold in losses
    assert dual == pytest.approx(result.risk, abs=1e-7)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("strength", [{"radius": 0.2}, {"penalty": 1.0}, {"ess": 0.7}], ids=str)
def test_total_variation_can_reach_absent_rows(seed, is_held, strength):
    losses, base, strata = generated(seed)
    base[np.argsort(losses)[-1 - seed :]] = 0
    base /= base.sum()
    rule = gw.TotalVariation(**strength, reaches_absent=True)
    options = {"base_weights": base, "hold": strata if is_held else None}
    result = gw.reweight(losses, rule, **options)
    weights = cp.Variable(losses.size, nonneg=True)
    spent = cp.norm1(weights - base) / 2
    best = cp.Problem(
        cp.Maximize(losses @ weights - (rule.penalty or 0) * spent),
        [*masses_kept(weights, base, strata * is_held), spent <= min(result.rule.bound, 1)],
    ).solve(cp.CLARABEL)
    conic = gw.reweight(losses, result.rule, solver="cvxpy", **options)
    assert [result.objective, conic.objective] == pytest.approx([best, best], abs=1e-7)
    assert result.divergence == pytest.approx(np.abs(result.weights - base).sum() / 2)
    assert result.ess == pytest.approx(rule.ess or result.ess)


def test_total_variation_leaves_absent_rows_out_by_default():
    weights = gw.reweight([0, 1, 9], gw.TotalVariation(radius=0.1), base_weights=[1, 1, 0]).weights
    assert weights == pytest.approx([0.4, 0.6, 0])


@pytest.mark.parametrize(
    "rule",
    [
        *SPECTRA,
        *(gw.CressieRead(power, radius=0.1) for power in (-1, 0, 0.5, 1)),
        gw.CressieRead(-2.5, penalty=0.7),
        gw.CressieRead(0.3),
        gw.TotalVariation(radius=0.2, reaches_absent=True),
    ],
    ids=repr,
)
def test_the_checks_pass(rule):
    check_rule(rule, max_examples=6)
    check_against_cvxpy(rule, max_examples=4)


@pytest.mark.parametrize("offset", [0, 1, -1])
@pytest.mark.parametrize("spread", [1, 1e-13])
def test_a_long_spectral_risk_ranks_losses_that_differ_in_their_last_bits(offset, spread):
    losses = offset + spread * np.random.default_rng(0).normal(size=5000).round(3)
    weights = gw.reweight(losses, gw.Spectral.extremile(2)).weights
    assert weights == pytest.approx((2 * rankdata(losses) - 1) / 5000**2, rel=1e-6)
