"""Unknown groups: CLINC150's domain, with some of its hidden intents made rare in training."""

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

import gwsolve as gw
from validation.datasets import read
from validation.report import Report, run_alone

MODEL = LogisticRegression(C=0.1, max_iter=500)
#: The share of the rows for testing, and of the others that a rare and a common intent keep.
TEST, RARE, COMMON = 0.4, 0.15, 0.6
GAIN, COST = 0.05, 0.01


def run(X: np.ndarray, y: np.ndarray, intents: np.ndarray, noise: float, seed: int) -> pd.DataFrame:
    """Each method's accuracy on all the test rows, and on the worst tenth of the intents."""
    rng, count = np.random.default_rng(seed), intents.max() + 1
    test, is_rare = rng.random(y.size) < TEST, rng.permutation(count) < count // 4
    train = ~test & (rng.random(y.size) < np.where(is_rare[intents], RARE, COMMON))
    labels = np.where(rng.random(y.size) < noise, rng.integers(0, y.max() + 1, y.size), y)[train]
    ours = gw.DROClassifier(MODEL).fit(X[train], labels)
    weights = {
        "ordinary": None,
        "balanced classes": compute_sample_weight("balanced", labels),
        "intents known, and equal": compute_sample_weight("balanced", intents[train]),
        "shuffled weights": labels.size * rng.permutation(ours.weights_),
    }
    models = {name: clone(MODEL).fit(X[train], labels, each) for name, each in weights.items()}
    scores = {}
    for name, model in (models | {"default": ours}).items():
        is_right = pd.Series(model.predict(X[test]) == y[test])
        worst = is_right.groupby(intents[test]).mean().nsmallest(count // 10)
        scores[name] = is_right.mean(), worst.mean()
    return pd.DataFrame(scores, index=["accuracy", "worst tenth"]).T


def check(report: Report) -> None:
    if (clinc := read(report, "clinc150.csv.gz")) is None:
        return
    embeddings = np.load(report.data / "clinc150_minilm.npz")["embeddings"].astype(float)
    X = PCA(48, whiten=True, random_state=0).fit_transform(embeddings)
    y, intents = (pd.factorize(clinc[name])[0] for name in ("domain", "intent"))
    for noise in (0.0, 0.1):
        runs = [run(X, y, intents, noise, seed) for seed in range(1 if report.small else 5)]
        means = sum(runs) / len(runs)
        report.table([f"{noise:.0%} random labels", *means], means.itertuples())
        print("  gains by seed:", [round(float(r.iloc[-1, 1] - r.iloc[0, 1]), 3) for r in runs])
        for name, verdict in {"default": report.claim, "shuffled weights": report.control}.items():
            mean, worst = means.loc[name] - means.loc["ordinary"]
            text = f"{name}: {GAIN} gained ({worst:+.4f}) for at most {COST} ({mean:+.4f})"
            verdict(text, worst >= GAIN and mean >= -COST)


if __name__ == "__main__":
    run_alone(check)
