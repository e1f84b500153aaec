"""A region with four times the loss, in real tables: the stress test beside a plain tree."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import gwsolve as gw
from gwsolve.expected import capped
from validation.datasets import from_files
from validation.planting import noise, overlap, two_conditions, with_irrelevant_columns
from validation.report import Report, run_alone

#: A run finds the region if the overlap is at least this, and this share of runs must.
FOUND, RUNS = 0.7, 0.9


def plain_tree(frame: pd.DataFrame, losses: np.ndarray) -> np.ndarray:
    """The leaf with the highest mean loss. It always names one."""
    features = pd.get_dummies(frame).astype(float)
    tree = DecisionTreeRegressor(max_depth=2, min_samples_leaf=0.01, random_state=0)
    means = tree.fit(features, losses).predict(features)
    return means == means.max()


def check(report: Report) -> None:
    rows, plain = [], []
    for data in from_files(report, ["Adult", "California", "Bikeshare", "Wine quality"]):
        overlaps = []
        for seed in range(3 if report.small else 10):
            rng = np.random.default_rng(seed)
            mask, losses = two_conditions(data.frame, rng), noise(len(data.frame), rng)
            frame, planted = with_irrelevant_columns(data.frame, rng), losses * (1 + 3 * mask)
            regions = gw.stress_test(planted, frame).regions
            ours = overlap(regions[0].mask, mask) if regions else 0.0
            trees = (plain_tree(frame, given) for given in (planted, capped(planted)))
            overlaps.append([ours, *(overlap(tree, mask) for tree in trees)])
        hits = np.mean(np.array(overlaps) >= FOUND, axis=0)
        rows.append((data.name, *np.mean(overlaps, axis=0)))
        plain.append(hits[1])
        report.claim(f"{data.name}: the top region is it in {hits[0]:.0%} of runs", hits[0] >= RUNS)
    if rows:
        report.control("a plain tree's worst leaf is as often", np.mean(plain) >= RUNS)
        report.table(["mean overlap", "stress_test", "tree", "tree on capped losses"], rows)


if __name__ == "__main__":
    run_alone(check)
