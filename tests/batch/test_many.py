import pickle
import signal
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse

import gwsolve as gw
from benchmarks.batches import PEERS
from gwsolve.reweighting import Reweighting

FIELDS = ("risk", "objective", "divergence", "penalty", "ess", "error", "threshold")
STRENGTHS = {
    "radius": [0, 1e-12, 0.013, 0.31, 2.1, np.inf],
    "penalty": [0, 0.013, 0.31, 2.1, 1e12, np.inf],
    "ess": [1, 0.93, 0.57, 0.31, 0.11, 1e-9],
    "alpha": [1, 0.93, 0.57, 0.31, 0.11, 1e-9],
}
COMPILED = [
    rule.with_params(**{name: 1})
    for rule in (
        *(gw.KL(), gw.ChiSquare(), gw.CressieRead(2.5), gw.CVaR()),
        *(gw.TotalVariation(), gw.TotalVariation(reaches_absent=True)),
    )
    for name in rule.strengths
]


def problems(count, size):
    """With ties, constant rows, extreme scales, and zeros in the base weights."""
    rng = np.random.default_rng(size)
    losses = rng.normal(size=(count, size))
    losses[::3] = losses[::3].round()
    losses[::7] = 2.0
    losses[1::5] *= 1e150
    bases = rng.random((count, size)) * (rng.random((count, size)) < 0.7)
    bases[np.arange(count), rng.integers(size, size=count)] += 0.1
    return losses, bases * 10.0 ** rng.integers(-3, 4, (count, 1))


def assert_as_one_at_a_time(results, losses, rules, bases, **options):
    assert len(results) == len(losses)
    for row, (rule, base) in enumerate(zip(rules, bases, strict=True)):
        expected = gw.reweight(losses[row], rule, base_weights=base, **options)
        assert results.weights[row] == pytest.approx(expected.weights, abs=1e-9)
        assert results[row].rule.get_params() == pytest.approx(expected.rule.get_params())
        for name in FIELDS:
            assert getattr(results[row], name) == pytest.approx(getattr(expected, name)), name
            column = getattr(results, name)
            assert getattr(results[row], name) == (None if column is None else column[row])


@pytest.mark.parametrize("size", [1, 5, 20, 67])
@pytest.mark.parametrize("rule", COMPILED, ids=repr)
def test_one_pass_is_as_one_row_at_a_time(rule, size, monkeypatch):
    (name,) = (name for name in rule.strengths if getattr(rule, name))
    losses, bases = problems(36, size)
    strengths = np.repeat(STRENGTHS[name], 6)
    with monkeypatch.context() as patch:
        patch.delattr("gwsolve.batch.many.solve_problem")
        patch.delattr(Reweighting, "__init__")
        results = gw.reweight_many(losses, rule, base_weights=bases, strength=strengths)
    rules = [rule.with_params(**{name: value}) for value in strengths]
    assert_as_one_at_a_time(results, losses, rules, bases)


@pytest.mark.parametrize("base", [None, [0, 2, 1, 0, 4]])
@pytest.mark.parametrize("rule", [gw.KL(), gw.CVaR(0.33), gw.TotalVariation(penalty=1)], ids=repr)
def test_rows_may_share_a_base_and_a_strength(rule, base):
    losses = problems(9, 5)[0]
    results = gw.reweight_many(losses, rule, base_weights=base)
    assert_as_one_at_a_time(results, losses, [rule] * 9, [base] * 9)


@pytest.mark.parametrize("size", [20, 131])
@pytest.mark.parametrize("rule", PEERS, ids=repr)
def test_many_chunks_agree_with_numpy(rule, size):
    rng = np.random.default_rng(0)
    losses, bases = rng.normal(size=(2000, size)), rng.dirichlet(np.ones(size), 2000)
    strengths = rng.uniform(0.01, 1, 2000)
    results = gw.reweight_many(losses, rule, base_weights=bases, strength=strengths)
    assert np.abs(results.weights - PEERS[rule](losses, bases, strengths)).max() < 1e-7


class Halfway(gw.KL):
    def solve(self, problem):
        solution = super().solve(problem)
        return replace(solution, weights=(solution.weights + problem.base) / 2)


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        (Halfway(radius=1), {}),
        (gw.CressieRead(0.5, radius=1), {}),
        (gw.KL(radius=1), {"groups": [*"aabbcc"]}),
        (gw.ChiSquare(radius=1), {"hold": [*"ababab"]}),
        (gw.ChiSquare(radius=1), {"solver": "cvxpy"}),
        (gw.Wasserstein(radius=1), {"graph": np.eye(6, k=1) + np.eye(6, k=-1)}),
    ],
)
def test_every_other_case_takes_a_base_and_a_strength_a_row(rule, options):
    losses, bases = np.random.default_rng(1).normal(size=(3, 6)), problems(3, 6)[1]
    radii = [0.05, 0.1, 0.3]
    results = gw.reweight_many(losses, rule, base_weights=bases, strength=radii, **options)
    rules = [rule.with_params(radius=radius) for radius in radii]
    assert_as_one_at_a_time(results, losses, rules, bases, **options)


def test_workers_keep_each_row_with_its_own_base_and_strength():
    (losses, bases), radii = problems(7, 6), np.linspace(0.1, 0.7, 7)
    with parallel_config("threading"):
        results = gw.reweight_many(
            losses, Halfway(radius=1), base_weights=bases, strength=radii, n_jobs=3
        )
    assert_as_one_at_a_time(results, losses, [Halfway(radius=r) for r in radii], bases)


@pytest.mark.parametrize("rule", [gw.KL(), Halfway(radius=0.1)], ids=repr)
def test_the_result_is_a_sequence(rule):
    results = gw.reweight_many(problems(3, 5)[0], rule)
    first, second, third = results
    assert results[-1] is third
    assert list(results[::-1]) == list(reversed(results)) == [third, second, first]
    assert results.index(second) == 1
    assert [first] + results[1:] == results[:2] + [third] == list(results)  # noqa: RUF005
    assert list(results.rule) == [result.rule for result in results]
    assert np.array_equal(results.sample_weight[1], second.sample_weight)
    restored = pickle.loads(pickle.dumps(gw.reweight_many(problems(3, 5)[0], rule)[1:]))
    assert (restored[1].rule, restored.risk[1]) == (third.rule, third.risk)
    with pytest.raises(IndexError):
        results[3]
    assert gw.reweight_many(np.empty((0, 5)), rule).weights.shape == (0, 5)


def test_later_changes_to_the_arguments_do_not_reach_the_result():
    rule, radii = gw.KL(radius=1), np.array([0.1, 0.2])
    results = gw.reweight_many(np.eye(2), rule, strength=radii)
    rule.set_params(penalty=3)
    radii[:] = 9
    assert results[1].rule == gw.KL(radius=0.2)


@pytest.mark.parametrize(
    "convert", [np.asfortranarray, sparse.csr_array, pd.DataFrame, lambda bases: bases * 1e304]
)
def test_base_weights_in_any_form(convert):
    losses, bases = problems(8, 5)
    results = gw.reweight_many(losses, gw.KL(), base_weights=convert(bases))
    assert_as_one_at_a_time(results, losses, [gw.KL()] * 8, bases)


def spoilt(value):
    array = np.ones((3, 4))
    array[2, 1] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"losses_2d": spoilt(np.nan)}, r"losses_2d\[2, 1\]"),
        ({"losses_2d": [[0, 1], [-1e308, 1e308]]}, "row 1 of losses_2d spans"),
        ({"base_weights": spoilt(np.inf)}, r"finite, but base_weights\[2, 1\]"),
        ({"base_weights": spoilt(-1)}, r"negative, but base_weights\[2, 1\]"),
        ({"base_weights": np.eye(3, 4) * [1, 0, 1, 1]}, "row 1 of base_weights is all zero"),
        ({"base_weights": np.ones((4, 3))}, r"shape \(4, 3\)"),
        ({"strength": [1, 1]}, "each of the 3 rows"),
        ({"strength": [1, -1, -2]}, r"strength\[1\].*radius must be in"),
        ({"strength": [1, 1, np.nan]}, r"strength\[2\]"),
        ({"strength": [1, 2, 1], "rule": gw.CVaR(0.5)}, r"strength\[1\].*alpha must be in"),
        ({"strength": [1, 1, 1], "rule": gw.KL()}, r"KL\(radius=1\)"),
        ({"strength": [1, 1, 1], "rule": gw.Huber()}, "drop strength"),
        ({"strength": pd.Series(1.0, [2, 1, 0])}, "another order"),
        ({"base_weights": pd.DataFrame(spoilt(1), columns=[1, 0, 2, 3])}, "another order"),
        ({"base_weights": pd.Series(1.0, [1, 0, 2, 3])}, "another order"),
        ({"tol": 0}, "tol must be"),
    ],
)
def test_bad_input_is_named(arguments, message):
    usual = {"losses_2d": pd.DataFrame(spoilt(2)), "rule": gw.KL(radius=1)}
    with pytest.raises(ValueError, match=message):
        gw.reweight_many(**usual | arguments)


def test_an_error_within_the_loop_names_its_row():
    with pytest.raises(ValueError, match="in row 1 of losses_2d"):
        gw.reweight_many(np.eye(2, 3), gw.MedianOfMeans(1), base_weights=[[1, 1, 1], [1, 0, 1]])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_ctrl_c_stops_a_long_batch():
    losses, rule = np.random.default_rng(0).normal(size=(400_000, 8)), gw.CressieRead(50, ess=0.3)
    gw.reweight_many(losses[:1], rule)
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        began = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            gw.reweight_many(losses, rule)
        assert time.process_time() - began < 0.7
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
