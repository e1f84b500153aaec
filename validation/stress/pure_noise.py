"""Losses that owe nothing to the features: how often a rise or a region is claimed."""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import gwsolve as gw
from validation.report import Report, run_alone

NOISES = {
    "0/1": lambda rng, size: 1.0 * (rng.random(size) < 0.1),
    "squared t₃": lambda rng, size: rng.standard_t(3, size) ** 2,
}
SIZES, LIMIT = (300, 1000, 4000), 0.05


def rises_in_sample(losses: np.ndarray, X: pd.DataFrame) -> bool:
    """The same shift without cross-fitting, and a plain interval."""
    fitted = HistGradientBoostingRegressor(max_iter=20).fit(X, losses).predict(X)
    weights = gw.reweight(fitted, gw.ChiSquare(ess=0.5)).weights
    risk = weights @ losses
    return bool(risk - 1.96 * np.linalg.norm(weights * (losses - risk)) > losses.mean())


def check(report: Report) -> None:
    rows, runs = [], 20 if report.small else 200
    for name, noise in NOISES.items():
        claims, regions, naive = 0, 0, 0
        for seed in range(runs):
            rng, size = np.random.default_rng(seed), SIZES[seed % len(SIZES)]
            X = pd.DataFrame(rng.normal(size=(size, 6))).add_prefix("x")
            X["shop"] = pd.Categorical(rng.integers(30, size=size))
            result = gw.stress_test(losses := noise(rng, size), X, random_state=seed)
            claims += result.verdict == "rise"
            regions += bool(result.regions)
            naive += rises_in_sample(losses, X)
        rows.append((name, runs, claims, regions, naive))
        report.claim(
            f"{name}: a rise is claimed in {claims} of {runs} runs", claims <= LIMIT * runs
        )
        report.control(f"without cross-fitting it is as rare ({naive})", naive <= LIMIT * runs)
    report.table(["noise", "runs", "rises", "regions", "rises without cross-fitting"], rows)


if __name__ == "__main__":
    run_alone(check)
