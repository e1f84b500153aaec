import numpy as np
import pytest

import gwsolve as gw
from gwsolve.problem import Problem
from gwsolve.solvers.closed_forms import TAIL, TILT, TRANSFER, ClosedForm, one_off

FORMS = [ClosedForm(TILT, power) for power in (1.0, 2.0, 3.0, 7.5)]
FORMS += [ClosedForm(TAIL), ClosedForm(TRANSFER)]


@pytest.mark.parametrize("size", [1, 3, 48, 49, 1001])
@pytest.mark.parametrize(
    "form", FORMS, ids=lambda form: f"{form.method.solve.__name__}{form.power}"
)
def test_python_steers_a_long_problem_to_the_compiled_answer(form, size):
    steered, rng = form._replace(method=form.method._replace(longest=0)), np.random.default_rng(0)
    for losses in (rng.normal(size=size).round(1), np.exp(3 * rng.normal(size=size))):
        problem = Problem(losses, rng.dirichlet(np.full(size, 0.3)))
        for strength in (1e-11, 0.03, 0.6, 1.0):
            for call in (ClosedForm.at_bound, lambda *given: ClosedForm.at_ess(*given)[1]):
                short, long = (call(way, problem, strength) for way in (form, steered))
                assert long.weights == pytest.approx(short.weights, abs=1e-9)
                assert long.threshold == short.threshold


@pytest.mark.parametrize("rule", [gw.KL(radius=0.1), gw.CVaR(), gw.TotalVariation(penalty=0.5)])
def test_a_one_off_solve_gives_the_same_answer_without_the_loop(rule, monkeypatch):
    losses = np.random.default_rng(1).normal(size=30)
    usual = gw.reweight(losses, rule)
    monkeypatch.delattr(ClosedForm, "solve_row")
    with one_off():
        result = gw.reweight(losses, rule)
    assert result.weights == pytest.approx(usual.weights, abs=1e-12)
    assert result.objective == pytest.approx(usual.objective)
    with pytest.raises(AttributeError, match="solve_row"):
        gw.reweight(losses, rule)


def test_a_tail_that_ends_on_a_whole_sample_has_its_threshold_there():
    problem = Problem(np.arange(10.0), np.full(10, 0.1))
    thresholds = [ClosedForm(TAIL).at_bound(problem, k / 10).threshold for k in range(1, 11)]
    assert thresholds == list(range(9, -1, -1))


@pytest.mark.parametrize("longest", [0, 10])
def test_total_variation_reaches_the_absent_samples_that_it_is_given(longest):
    form = ClosedForm(TRANSFER._replace(longest=longest))
    problem = Problem(np.array([-9.0, 0, 1, 5, 5]), np.array([0, 0.25, 0.75, 0, 0]))
    assert form.at_bound(problem, 0.5).weights == pytest.approx([0, 0, 0.5, 0.25, 0.25])
    assert form.at_bound(problem, np.inf).weights == pytest.approx([0, 0, 0, 0.5, 0.5])
    assert form.at_bound(problem, 0).penalty == 5
    # χ² is r²/0.25 from the donor, and 2·2·(r/2)² from the two absent tops.
    assert form.at_ess(problem, 1 / 1.2)[0] == pytest.approx(0.2)
