"""Where each row's expected loss is known: the share of the true rise that the headline shows."""

import numpy as np
import pandas as pd
from scipy.special import expit

import gwsolve as gw
from validation.report import Report, run_alone

SIZE, LOW, HIGH = 20_000, 0.9, 1.08


def problems(rng: np.random.Generator) -> dict[str, tuple[pd.DataFrame, np.ndarray, np.ndarray]]:
    """Ten numbers and a category; each row's expected loss; and its loss."""
    X = pd.DataFrame(rng.normal(size=(SIZE, 10))).add_prefix("x")
    shop = rng.integers(100, size=SIZE)
    X["shop"] = shop.astype(str)
    noises = {
        "0/1": lambda mean: 1.0 * (rng.random(SIZE) < mean),
        "exponential": lambda mean: mean * rng.exponential(size=SIZE),
        "squared normal": lambda mean: mean * rng.normal(size=SIZE) ** 2,
        "squared t₅": lambda mean: mean * 0.6 * rng.standard_t(5, SIZE) ** 2,
    }
    means = {
        "step, 0/1": np.where(X.x0 > 0, 0.4, 0.05),
        "five weak trends, 0/1": 0.3 * expit(X.iloc[:, :5].sum(axis=1) / 1.5),
        "ring, 0/1": 0.05 + 0.4 * expit(2 * (np.hypot(X.x0, X.x1) - 1.5)),
        "curve, squared normal": np.exp(0.5 * X.x0) + np.abs(X.x1),
        "box, squared t₅": 1 + 3.0 * ((X.x0 > 0.7) & (X.x1 < -0.5)),
        "100 shops, exponential": rng.lognormal(0, 0.4, 100)[shop],
        "hidden product, squared normal": np.exp(0.4 * X.x0 + 0.3 * X.x1 * X.x2),
    }
    return {
        name: (X, np.asarray(mean), noises[name.split(", ")[1]](np.asarray(mean)))
        for name, mean in means.items()
    }


def rise(losses: np.ndarray) -> float:
    return gw.reweight(losses, gw.ChiSquare(ess=0.5)).risk - losses.mean()


def check(report: Report) -> None:
    shares, raw, covered = {}, [], []
    for seed in range(100, 101 if report.small else 104):
        for name, (X, expected, losses) in problems(np.random.default_rng(seed)).items():
            result, truth = gw.stress_test(losses, X), rise(expected)
            shares.setdefault(name, []).append((result.risk() - result.mean_loss) / truth)
            raw.append(rise(losses) / truth)
            low, high = result.interval()
            covered.append(low <= result.weights @ expected <= high)
    report.table(
        ["expected loss, noise", "mean share of the true rise", "least", "most"],
        [(name, float(np.mean(x)), min(x), max(x)) for name, x in shares.items()],
    )
    means = {name: np.mean(x) for name, x in shares.items()}
    slack = 0.08 if report.small else 0.0  # One seed's own noise.
    report.claim(f"no mean is above {HIGH:.0%}", max(means.values()) <= HIGH + slack)
    report.claim(f"none is below {LOW:.0%}", min(means.values()) >= LOW - slack)
    report.control("χ² on the rows' own losses is in that range", LOW <= np.mean(raw) <= HIGH)
    report.claim(
        f"the interval covers the found shift's true loss in {sum(covered)} of {len(covered)} runs",
        np.mean(covered) >= 0.85,
    )


if __name__ == "__main__":
    run_alone(check)
