import pickle

import numpy as np
import pytest
from sklearn.base import clone

import gwsolve as gw


@pytest.mark.parametrize(
    "rule",
    [gw.KL(), gw.CressieRead(3, penalty=2), gw.GradientFlow(step=0.1), gw.MedianOfMeans(3, 0)],
    ids=repr,
)
def test_rules_copy_compare_and_print(rule):
    assert pickle.loads(pickle.dumps(rule)) == clone(rule) == eval(repr(rule), vars(gw)) == rule
    assert rule != gw.ChiSquare()
    assert {rule: 1}[clone(rule)] == 1


def test_a_new_strength_replaces_the_old():
    rule = gw.GeometricWasserstein(radius=1, entropy=0.1)
    assert rule.set_params(ess=0.3) is rule
    assert rule == gw.GeometricWasserstein(ess=0.3, entropy=0.1)


def test_no_strength_means_half_the_sample_size():
    assert gw.reweight(np.arange(20), gw.KL()).ess == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gw.KL(radius=1, ess=0.5), "one strength"),
        (lambda: gw.KL(radius=-1), "radius must be in"),
        (lambda: gw.KL(radius=np.nan), "radius must be in"),
        (lambda: gw.KL(radius="1"), "radius must be a number"),
        (lambda: gw.ChiSquare(ess=50), "ess must be in"),
        (lambda: gw.CVaR(0), "alpha must be in"),
        (lambda: gw.CressieRead(1), "power must be in"),
        (lambda: gw.GradientFlow(step=0), "step must be in"),
        (lambda: gw.GeometricWasserstein(entropy=None), "entropy must be a number"),
        (lambda: gw.Huber(0), "c must be in"),
        (lambda: gw.MedianOfMeans(1.5), "k must be a whole number"),
        (lambda: gw.KL().set_params(alpha=1), "no parameter 'alpha'"),
    ],
)
def test_bad_parameters_are_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
