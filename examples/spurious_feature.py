"""Training against a worst case leans less on a feature that misleads for a few rows."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error

import gwsolve as gw

rng = np.random.default_rng(0)


def draw(size, minority):
    """The first feature causes y. The second follows y, but with the wrong sign in a minority."""
    cause = rng.normal(size=size)
    y = cause + 0.5 * rng.normal(size=size)
    sign = np.where(rng.random(size) < minority, -1, 1)
    return np.column_stack([cause, sign * y + 0.4 * rng.normal(size=size)]), y


X, y = draw(5000, minority=0.05)
models = {
    "least squares": LinearRegression(),
    "DRORegressor()": gw.DRORegressor(),
    "DRORegressor(rule=CVaR(alpha=0.05))": gw.DRORegressor(rule=gw.CVaR(alpha=0.05)),
}
shares = np.linspace(0, 1, 11)
tests = [draw(20_000, share) for share in shares]

figure, axes = plt.subplots(figsize=(6.4, 4), layout="constrained")
for name, model in models.items():
    print(f"{name}: slopes {model.fit(X, y).coef_.round(2)}")
    errors = [root_mean_squared_error(target, model.predict(rows)) for rows, target in tests]
    axes.plot(100 * shares, errors, label=name)
axes.axvline(5, color="0.5", ls=":", label="as in training")
axes.set(xlabel="the minority's share of the test rows, %", ylabel="test RMSE", ylim=(0, None))
axes.legend()
figure.savefig(Path(__file__).parent / "pictures" / "spurious_feature.png", dpi=100)
