"""Regions on embeddings: a planted topic beside k-means and a moving ball; noise; real errors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import gwsolve as gw
from validation.datasets import read
from validation.planting import overlap
from validation.report import Report, run_alone

SIZE, USUAL, RAISED, GOAL = 10_000, 0.1, 0.4, 0.65
RUNS_A_SAMPLE = 20


def best_cluster(labellings: list[np.ndarray], losses: np.ndarray) -> np.ndarray:
    """The k-means cluster whose mean loss is most standard errors above the overall one."""
    best = []
    for labels in labellings:
        scores = np.bincount(labels, losses - losses.mean()) / np.sqrt(np.bincount(labels))
        best.append((scores.max(), labels == scores.argmax()))
    return max(best, key=lambda pair: pair[0])[1]


def moving_ball(points: np.ndarray, losses: np.ndarray, size: int, rng) -> np.ndarray:
    """As in Spotlight (d'Eon et al., 2022): a soft ball climbs the loss. It is told the size."""
    lengths, gaps = (points**2).sum(axis=1) / 2, losses - losses.mean()
    starts = points[rng.choice(len(points), 500, replace=False)]
    nearness = starts @ points.T - lengths
    nearest = np.argpartition(-nearness, size, axis=1)[:, :size]
    start = int(np.argmax(losses[nearest].mean(axis=1)))
    sharpness = 2 / np.ptp(np.sort(nearness[start])[-size:-1])

    def downhill(centre: np.ndarray) -> tuple[float, np.ndarray]:
        weights = softmax(sharpness * (points @ centre.astype(points.dtype) - lengths))
        norm = np.linalg.norm(weights)
        score = weights @ gaps / norm
        pull = weights * (gaps - score * weights / norm) / norm
        return -score, -sharpness * ((pull - weights * pull.sum()).astype(points.dtype) @ points)

    centre = minimize(downhill, starts[start], jac=True, method="L-BFGS-B", options={"maxiter": 3})
    nearness = points @ centre.x - lengths
    return nearness >= np.sort(nearness)[-size]


def planted(points: np.ndarray, topics: np.ndarray, runs: int) -> Iterator[list[float]]:
    """Each run's overlaps; whether its losses, shuffled, gave a region; and that one's overlap."""
    for seed in range(runs):
        rng = np.random.default_rng(1000 + seed)
        if seed % RUNS_A_SAMPLE == 0:
            rows = rng.permutation(len(points))[:SIZE]
            sample = points[rows]
            labellings = [KMeans(k, random_state=0).fit_predict(sample) for k in (25, 75, 200)]
        mask = topics[rows] == rng.choice(np.unique(topics))
        losses = 1.0 * (rng.random(rows.size) < np.where(mask, RAISED, USUAL))
        regions = gw.stress_test(losses, embeddings=sample).regions
        peers = best_cluster(labellings, losses), moving_ball(sample, losses, mask.sum(), rng)
        noise = gw.stress_test(rng.permutation(losses), embeddings=sample).regions
        yield [
            overlap(regions[0].mask, mask) if regions else 0.0,
            *(overlap(found, mask) for found in peers),
            bool(noise),
            overlap(noise[0].mask, mask) if noise else 0.0,
        ]


def real_errors(report: Report, name: str, points: np.ndarray, y: np.ndarray, text=None) -> None:
    """Regions are found on half of the rows, and then selected and measured on the other half."""
    features = PCA(48, random_state=0).fit_transform(points)
    wrong = 1.0 * (cross_val_predict(LogisticRegression(C=0.1, max_iter=500), features, y) != y)
    known, fresh = np.array_split(np.random.default_rng(0).permutation(len(y)), 2)
    texts = None if text is None else text[known]
    result = gw.stress_test(wrong[known], embeddings=points[known], text=texts)
    later = [wrong[fresh][region.select(points[fresh])].mean() for region in result.regions]
    print(f"\n{name}. {result.finding}")
    report.table(
        ["region", "share", "error rate", "on fresh rows"],
        [
            (r.description, r.share, r.mean_loss, x)
            for r, x in zip(result.regions, later, strict=True)
        ],
    )
    is_bad = later and min(later) > 1.5 * wrong.mean()
    report.claim(f"{name}: on fresh rows every region has 1.5 times the error rate", is_bad)


def check(report: Report) -> None:
    if (clinc := read(report, "clinc150.csv.gz")) is None:
        return
    sentences = np.load(report.data / "clinc150_minilm.npz")["embeddings"] / np.float32(400)
    mnist = np.load(report.data / "mnist_test.npz")
    images = mnist["images"].reshape(-1, 784) / np.float32(255)
    sets = {
        "CLINC150, one intent": (sentences, pd.factorize(clinc["intent"])[0], 60),
        "MNIST, one digit": (images, mnist["digits"], 10),
    }
    rows = []
    for name, (points, topics, runs) in sets.items():
        runs //= 5 if report.small else 1
        ours, clusters, ball, alarms, blind = np.mean([*planted(points, topics, runs)], axis=0)
        rows.append((name, runs, ours, clusters, ball, round(alarms * runs)))
        report.claim(f"{name}: the mean overlap is at least {GOAL}", ours >= GOAL)
        report.claim("it is ahead of k-means and the ball", ours > max(clusters, ball))
        report.claim("noise gives a region in at most 5% of runs", alarms <= 0.05)
        report.control(f"with the losses shuffled, the overlap reaches {GOAL}", blind >= GOAL)
    report.table(["planted", "runs", "ours", "k-means", "ball", "regions on noise"], rows)
    real_errors(report, "CLINC150's domain", sentences, clinc["domain"], clinc["text"].to_numpy())
    real_errors(report, "MNIST", images, mnist["digits"])


if __name__ == "__main__":
    run_alone(check)
