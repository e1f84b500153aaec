import pickle

import numpy as np
import pytest

import gwsolve as gw
from gwsolve.stress import Region, StressTest
from tests.stress.problems import step


@pytest.fixture(scope="module")
def result():
    return gw.stress_test(*step(1000))


def test_a_pickled_result_still_selects(result):
    loaded, fresh = pickle.loads(pickle.dumps(result)), step(100, seed=1)[1]
    assert loaded.to_dict() == result.to_dict()
    assert np.array_equal(loaded.regions[0].select(fresh), result.regions[0].select(fresh))


def test_a_result_with_the_fields_of_0_1_0_opens(result):
    """Built here as pickle would build it, because a stored frame fits one pandas version."""
    region, old = Region.__new__(Region), StressTest.__new__(StressTest)
    fields = ("description", "mask", "share", "mean_loss", "interval", "columns", "shifted_share")
    vars(region).update({name: getattr(result.regions[0], name) for name in fields})
    curves = dict.fromkeys(["geometric", "shuffled", "kl", "cvar"], result.curves["geometric"])
    kept = ("weights", "rows", "losses", "frame", "loss_name")
    old.__setstate__({"regions": [region], "curves": curves} | {x: vars(result)[x] for x in kept})
    assert old.risk() == old.risk("shuffled") == result.risk("geometric")
    assert old.mean_loss == pytest.approx(result.mean_loss)
    assert "not measured on held-out rows" in old.to_html()
    assert region.description in repr(old)
    with pytest.raises(ValueError, match="run stress_test again"):
        region.select(result.frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.risk("shuffled"), "must be one of 'features'"),
        (lambda result: result.interval("kl"), "must be one of 'features'"),
        (lambda result: result.risk(ess=0), "ess must be in"),
    ],
)
def test_a_curve_that_does_not_exist_is_named(result, call, message):
    with pytest.raises(ValueError, match=message):
        call(result)
