"""A boosted model's errors on real tables: the headline beside simpler shifts of the same size."""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

import gwsolve as gw
from gwsolve.stress.predictions.baseline import baseline_predictions
from validation.datasets import Dataset, from_files
from validation.report import Report, run_alone

#: What cross-fitted boosting at scikit-learn's defaults has reached, as a multiple of the mean.
TARGETS = {"California": 1.50, "Adult": 2.13, "Bikeshare": 1.67}


def errors(data: Dataset) -> np.ndarray:
    y = pd.factorize(data.y)[0] if data.is_classes else data.y
    predicted = baseline_predictions(data.frame, y, data.is_classes)
    return 1.0 * (predicted.argmax(axis=1) != y) if data.is_classes else np.abs(predicted - y)


def shifted(scores: np.ndarray, losses: np.ndarray) -> float:
    return gw.reweight(scores, gw.ChiSquare(ess=0.5)).weights @ losses / losses.mean()


def check(report: Report) -> None:
    rows = []
    for data in from_files(report, list(TARGETS)):
        losses, target = errors(data), TARGETS[data.name]
        seeds = range(1 if report.small else 3)
        results = [gw.stress_test(losses, data.frame, random_state=seed) for seed in seeds]
        ours = np.array([result.risk() for result in results]) / losses.mean()
        regions = np.array(
            [max(shifted(1.0 * region.mask, losses) for region in r.regions) for r in results]
        )
        index = NearestNeighbors(n_neighbors=30).fit(gw.encode_features(data.frame))
        nearby = shifted(losses[index.kneighbors(return_distance=False)].mean(axis=1), losses)
        shuffled = gw.stress_test(np.random.default_rng(0).permutation(losses), data.frame)
        geometric = np.mean([result.risk("geometric") for result in results]) / losses.mean()
        figures = (ours.mean(), regions.mean(), nearby, geometric, shuffled.risk() / losses.mean())
        rows.append((data.name, *(f"{figure:.3f}" for figure in figures)))
        report.claim(f"{data.name}: no milder than a shift to a region", (ours >= regions).all())
        report.claim(
            f"{data.name}: {ours.round(3)} reaches {target}", ours.mean().round(2) >= target
        )
        report.control(f"the mean of 30 neighbours does ({nearby:.2f})", round(nearby, 2) >= target)
    report.table(
        ["data", "headline", "best region", "30 neighbours", "geometric", "shuffled"], rows
    )


if __name__ == "__main__":
    run_alone(check)
