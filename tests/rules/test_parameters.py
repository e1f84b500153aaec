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
        (lambda: gw.CressieRead(np.inf), "power must be in"),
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


@pytest.mark.parametrize(
    ("make", "suggestion"),
    [
        (lambda: gw.KL(0.1), "KL(radius=0.1) or KL(penalty=0.1) or KL(ess=0.1)"),
        (lambda: gw.ChiSquare(0.1), "ChiSquare(radius=0.1)"),
        (lambda: gw.TotalVariation(0.1), "TotalVariation(radius=0.1)"),
        (lambda: gw.Wasserstein(0.1), "Wasserstein(radius=0.1)"),
        (lambda: gw.GeometricWasserstein(0.1, entropy=1), "GeometricWasserstein(radius=0.1)"),
        (lambda: gw.CressieRead(3, 0.1), "CressieRead(3, radius=0.1)"),
        (lambda: gw.GradientFlow(0.1), "GradientFlow(time=0.1) or GradientFlow(ess=0.1)"),
    ],
)
def test_a_bare_strength_is_asked_for_its_name(make, suggestion):
    with pytest.raises(TypeError, match="which strength") as error:
        make()
    assert suggestion in str(error.value)


def test_nothing_shares_a_rule_with_its_caller():
    rule = gw.KL(radius=0.1)
    result, scorer = gw.reweight([0, 1], rule), gw.worst_case_scorer(rule)
    for given in (rule, result.rule):
        assert gw.DRORegressor(rule=given).set_params(rule__radius=5).rule.radius == 5
        assert gw.DRORegressor().set_params(rule=given, rule__radius=5).rule.radius == 5
        assert given.radius == 0.1
    rule.set_params(radius=7)
    assert result.rule.radius == scorer.rule.radius == 0.1


def test_a_seed_is_given_only_to_a_rule_that_lacks_one():
    assert (
        gw.MedianOfMeans(1).seeded(3) == gw.MedianOfMeans(1, 3).seeded(4) == gw.MedianOfMeans(1, 3)
    )
    assert gw.KL().seeded(3) == gw.KL()


def test_training_is_declared_or_else_follows_the_properties():
    class Unpromising(gw.KL):
        properties = gw.Property.ADVERSARIAL

    class Declared(Unpromising):
        trains_by_descent = True

    class Convex(gw.Huber):
        properties = gw.Property.ADVERSARIAL | gw.Property.CONVEX

    rules = [gw.KL(), gw.GradientFlow(), gw.Huber(), Unpromising(), Declared(), Convex()]
    assert [rule.trains_by_descent for rule in rules] == [True, False, False, False, True, True]
    assert [rule.discounts_outliers for rule in rules] == [False, False, True, False, False, False]
