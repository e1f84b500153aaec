"""A worst case inside a cvxpy model: the less the history is trusted, the safer the portfolio."""

from pathlib import Path

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

import gwsolve as gw

rng = np.random.default_rng(0)
#: The mean and standard deviation of each yearly return, in per cent.
assets = {"start-ups": (12, 30), "shares": (7, 15), "bonds": (3, 5), "cash": (1, 0.5)}
means, deviations = np.transpose(list(assets.values()))
returns = rng.normal(means, deviations, size=(300, len(assets)))

holdings = cp.Variable(len(assets), nonneg=True)
radius = cp.Parameter(nonneg=True)
worst_loss = gw.worst_case_expression(-returns @ holdings, gw.ChiSquare(radius=radius))
model = cp.Problem(cp.Minimize(worst_loss), [cp.sum(holdings) == 1])

radii, portfolios = np.geomspace(0.01, 1, 25), []
for value in radii:
    radius.value = value
    model.solve()
    portfolios.append(holdings.value)

figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
axes.stackplot(radii, np.transpose(portfolios), labels=assets)
axes.set(xscale="log", xlabel="χ² radius", ylabel="share of the portfolio")
axes.margins(0)
figure.legend(loc="outside right center", reverse=True)
figure.savefig(Path(__file__).parent / "pictures" / "portfolio.png", dpi=100)
