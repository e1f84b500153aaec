"""A region with four times the loss, and pure noise: the stress test beside a plain tree."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import gwsolve as gw
from gwsolve.expected import capped
from validation.datasets import from_files
from validation.planting import noise, overlap, two_conditions, with_irrelevant_columns
from validation.report import Report, run_alone


def plain_tree(frame: pd.DataFrame, losses: np.ndarray) -> np.ndarray:
    """The leaf with the highest mean loss. It always names one."""
    features = pd.get_dummies(frame).astype(float)
    tree = DecisionTreeRegressor(max_depth=2, min_samples_leaf=0.01, random_state=0)
    means = tree.fit(features, losses).predict(features)
    return means == means.max()


def check(report: Report) -> None:
    rows, runs = [], 4 if report.small else 25
    for data in from_files(report, ["Adult", "California", "Bikeshare", "Wine quality"]):
        overlaps, alarms = [], 0
        for seed in range(runs):
            rng = np.random.default_rng(seed)
            mask, losses = two_conditions(data.frame, rng), noise(len(data.frame), rng)
            frame, planted = with_irrelevant_columns(data.frame, rng), losses * (1 + 3 * mask)
            regions = gw.stress_test(planted, frame).regions
            ours = overlap(regions[0].mask, mask) if regions else 0.0
            trees = (plain_tree(frame, given) for given in (planted, capped(planted)))
            overlaps.append([ours, *(overlap(tree, mask) for tree in trees)])
            alarms += bool(gw.stress_test(losses, frame).regions)
        means, hits = np.mean(overlaps, axis=0), np.mean(np.array(overlaps) >= 0.7, axis=0)
        rows.append((data.name, *means, *hits, alarms / runs))
        report.claim(
            f"{data.name}: the top region overlaps by 0.7 in {hits[0]:.0%} of runs", hits[0] >= 0.9
        )
        report.claim(
            f"{data.name}: noise gives a region in {alarms} of {runs} runs", alarms <= 0.05 * runs
        )
    report.table(
        [
            "data",
            "mean overlap",
            "tree",
            "capped tree",
            "runs ≥ 0.7",
            "tree",
            "capped tree",
            "false alarms",
        ],
        rows,
    )


if __name__ == "__main__":
    run_alone(check)
