"""With an explicit rule, minimax on the built-in models reaches cvxpy's objective."""

from itertools import product

import cvxpy as cp
import numpy as np

import gwsolve as gw
from validation.report import Report, run_alone

RULES = {
    gw.KL(radius=0.1): 1e-5,
    gw.ChiSquare(radius=0.5): 1e-5,
    gw.CressieRead(3, radius=0.2): 1e-5,
    gw.CVaR(0.4): 1e-3,
    gw.TotalVariation(radius=0.05): 1e-3,
    gw.Wasserstein(radius=0.1): 1e-3,
    gw.GeometricWasserstein(radius=0.05): 1e-3,
}


def check(report: Report) -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60 if report.small else 120, 6))
    y = X @ rng.normal(size=6) + rng.standard_t(5, len(X))
    graph, signs = gw.knn_graph(X, 3), np.sign(y)
    scores = X @ cp.Variable(6) + cp.Variable()

    def squares(rule: gw.Rule) -> np.ndarray:
        return (gw.DRORegressor(rule=rule).fit(X, y, graph=graph).predict(X) - y) ** 2

    def log_losses(rule: gw.Rule) -> np.ndarray:
        model = gw.DROClassifier(rule=rule).fit(X, signs, graph=graph)
        return np.logaddexp(0, -signs * model.decision_function(X))

    models = {
        "least squares": (squares, cp.square(scores - y)),
        "logistic": (log_losses, cp.logistic(-cp.multiply(signs, scores))),
    }
    for (rule, limit), (name, (fit, expression)) in product(RULES.items(), models.items()):
        worst = gw.worst_case_expression(expression, rule, graph=graph, slices=12)
        program = cp.Problem(cp.Minimize(worst))
        program.solve(cp.CLARABEL, max_step_fraction=0.9)
        gap, ordinary = (
            gw.reweight(losses, rule, graph=graph, tol=1e-6).objective / program.solution.opt_val
            - 1
            for losses in (fit(rule), fit(gw.KL(radius=0)))
        )
        report.claim(f"{rule!r}, {name}: {gap:+.0e} is within {limit:g}", abs(gap) <= limit)
        report.control(f"so is the ordinary fit's {ordinary:+.0e}", abs(ordinary) <= limit)


if __name__ == "__main__":
    run_alone(check)
