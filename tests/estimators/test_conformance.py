import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import gwsolve as gw

ESTIMATORS = [
    gw.DRORegressor(),
    gw.DROClassifier(),
    gw.DRORegressor(rule=gw.KL(radius=0.1)),
    # The checks' classes are separable, and with no ridge rounding alone moves the scores by 1e-7.
    gw.DROClassifier(rule=gw.ChiSquare(radius=0.1), ridge=1),
    gw.DRORegressor(training="two-stage"),
    gw.DROClassifier(training="two-stage"),
    gw.DRORegressor(Ridge(), max_iter=3),
    gw.DROClassifier(LogisticRegression(), max_iter=3),
]


def expected_failures(estimator):
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return {} if estimator.rule else dict.fromkeys(checks, "a repeated row changes the graph")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
