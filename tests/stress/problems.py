"""Tables and embeddings with known trouble in them."""

import numpy as np
import pandas as pd

from validation.planting import noise, with_irrelevant_columns


def table(size, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, size),
            "income": np.where(rng.random(size) < 0.2, np.nan, rng.lognormal(10, 1, size)),
            "town": rng.choice([*"ABCDEFG", None], size),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=size), "D"),
            "member": rng.random(size) < 0.3,
        }
    )
    return with_irrelevant_columns(frame, rng), noise(size, rng)


def step(size, seed=0):
    """An error rate of 0.4 on half of the rows and 0.05 elsewhere, so the true headline is 0.4."""
    rng = np.random.default_rng(seed)
    X = rng.random((size, 3))
    return 1.0 * (rng.random(size) < np.where(X[:, 0] > 0.5, 0.4, 0.05)), X


def topics(size, seed=0):
    """Twenty topics, as embeddings and as texts. Topic 3 is about refunds."""
    rng = np.random.default_rng(seed)
    topic, centres = rng.integers(20, size=size), np.random.default_rng(0).normal(size=(20, 16))
    words = [[f"{name}{t}" for name in ("alpha", "beta", "gamma", "delta")] for t in range(20)]
    words[3] = ["refund", "money", "returned", "charge"]
    texts = [
        " ".join([*rng.choice(words[t], 3, replace=False), f"filler{rng.integers(50)}", "the"])
        for t in topic
    ]
    return topic, centres[topic] + 0.5 * rng.normal(size=(size, 16)), texts
