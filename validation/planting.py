"""Plant a region of high loss in a table."""

import numpy as np
import pandas as pd


def with_irrelevant_columns(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return frame.assign(**{f"noise_{i}": rng.normal(size=len(frame)) for i in range(10)})


def noise(size: int, rng: np.random.Generator) -> np.ndarray:
    """Squared normal errors, five of them wild."""
    losses = rng.normal(size=size) ** 2
    losses[rng.choice(size, 5, replace=False)] = 1000
    return losses


def two_conditions(frame: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """A mask of 3 to 10% of the rows, which each of its conditions matters to."""

    def condition(column: pd.Series) -> np.ndarray:
        if not pd.api.types.is_numeric_dtype(column):
            return (column == column.iloc[rng.integers(len(column))]).to_numpy(bool)
        cut = column.quantile(rng.uniform(0.1, 0.9))
        return (column > cut if rng.random() < 0.5 else column <= cut).to_numpy(bool)

    while True:
        first, second = (condition(frame[name]) for name in rng.choice(frame.columns, 2, False))
        mask = first & second
        if 0.03 <= mask.mean() <= min(0.1, 0.7 * first.mean(), 0.7 * second.mean()):
            return mask


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    return float((first & second).sum() / (first | second).sum())
