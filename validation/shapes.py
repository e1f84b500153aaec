"""Generated data with no outliers, in the shapes that ordinary tables have."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

Shape = Callable[[Generator, int], tuple[np.ndarray, np.ndarray]]


def _normal(rng, size):
    return rng.normal(size=(size, 4))


def _uniform(rng, size):
    return rng.uniform(1, 10, (size, 4))


def _skewed(rng, size):
    return rng.lognormal(size=(size, 4))


def _sizes(rng, size):
    """Skewed and correlated, as a firm's staff, sales and assets are."""
    return np.exp(rng.normal(size=(size, 1)) + 0.4 * rng.normal(size=(size, 4)))


def _categories(rng, size):
    """Two numbers, then 20 levels of which most are rare."""
    odds = 1 / np.arange(1, 21) ** 1.5
    levels = np.eye(20)[rng.choice(20, size, p=odds / odds.sum())]
    return np.column_stack([rng.normal(size=(size, 2)), levels])


def _amounts(rng, size):
    """Two numbers, then two amounts that are mostly zero."""
    amounts = (rng.random((size, 2)) < 0.15) * rng.lognormal(size=(size, 2))
    return np.column_stack([rng.normal(size=(size, 2)), amounts])


def _table(features, target) -> Shape:
    """``target`` gets the generator, the features and their fixed linear score."""

    def draw(rng, size):
        X = features(rng, size)
        return X, target(rng, X, X @ np.resize([1.0, -0.5, 0.5, 0.25], X.shape[1]))

    return draw


def _powers(rng, size):
    return rng.normal(size=(size, 1)) ** [1, 2, 3]


def _noise(rng, like):
    return rng.normal(size=len(like))


def _coin(rng, like, chance):
    return rng.random(len(like)) < chance


def _event(rng, score):
    return rng.logistic(size=len(score)) < score


REGRESSION: dict[str, Shape] = {
    name: _table(*parts)
    for name, parts in {
        "Gaussian": (_normal, lambda r, X, s: s + _noise(r, s)),
        "counts": (_normal, lambda r, X, s: r.poisson(np.exp(1 + s / 2))),
        "counts, mostly zero": (_normal, lambda r, X, s: r.poisson(np.exp(X[:, 0] - 0.7))),
        "overdispersed counts": (_normal, lambda r, X, s: r.geometric(1 / (1 + np.exp(s))) - 1),
        "30% zeros": (_normal, lambda r, X, s: _coin(r, s, 0.7) * (10 + s + _noise(r, s))),
        "70% zeros": (_normal, lambda r, X, s: _event(r, s - 1) * r.gamma(2, np.exp(s / 3))),
        "censored at zero": (_normal, lambda r, X, s: np.maximum(s - 0.5 + _noise(r, s), 0)),
        "capped": (_normal, lambda r, X, s: np.minimum(5 + s + _noise(r, s), 5)),
        "ratings": (_normal, lambda r, X, s: np.clip(np.rint(4.5 + s + _noise(r, s)), 1, 5)),
        "yes or no": (_normal, lambda r, X, s: 1.0 * _event(r, 2 * s - 2)),
        "lognormal noise": (_normal, lambda r, X, s: s + r.lognormal(size=s.size)),
        "lognormal target": (_normal, lambda r, X, s: np.exp(0.7 * s + _noise(r, s) / 2)),
        "Student noise": (_normal, lambda r, X, s: s + r.standard_t(3, s.size)),
        "multiplicative noise": (_uniform, lambda r, X, s: r.exponential(2 * X[:, 0])),
        "noise grows with x": (_skewed, lambda r, X, s: s + X[:, 0] * _noise(r, s)),
        "skewed x, concave": (_skewed, lambda r, X, s: np.log(X).sum(axis=1) + _noise(r, s) / 2),
        "sizes, power law": (_sizes, lambda r, X, s: X[:, 0] ** 0.7 * r.lognormal(0, 0.3, s.size)),
        "curved": (_normal, lambda r, X, s: s + X[:, 0] ** 2 + _noise(r, s) / 4),
        "interaction": (_normal, lambda r, X, s: s + X[:, 0] * X[:, 1] + _noise(r, s) / 4),
        "capped, little noise": (_normal, lambda r, X, s: np.minimum(s + _noise(r, s) / 30, 0.4)),
        "powers of x": (_powers, lambda r, X, s: np.exp(X[:, 0]) + _noise(r, s) / 4),
        "rare categories": (_categories, lambda r, X, s: s + X[:, 2:] @ range(20) + _noise(r, s)),
        "sparse amounts": (_amounts, lambda r, X, s: s + np.sqrt(X[:, 2]) + _noise(r, s) / 2),
    }.items()
}

CLASSIFICATION: dict[str, Shape] = {
    name: _table(*parts)
    for name, parts in {
        "logistic": (_normal, lambda r, X, s: _event(r, 2 * s)),
        "separable": (_normal, lambda r, X, s: s > 0),
        "noisy labels": (_normal, lambda r, X, s: (s > 0) ^ _coin(r, s, 0.15)),
        "rare class": (_normal, lambda r, X, s: _event(r, 2 * s - 5)),
        "skewed x": (_skewed, lambda r, X, s: _event(r, 2 * np.log(X[:, 0] / X[:, 1]))),
        "sizes": (_sizes, lambda r, X, s: _event(r, 4 * np.log(X[:, 0] / X[:, 1]))),
        "class in the tail": (_sizes, lambda r, X, s: _event(r, s - 6)),
        "either of two causes": (_skewed, lambda r, X, s: (X[:, 0] > 2) | (X[:, 1] > 6)),
        "curved": (_normal, lambda r, X, s: _event(r, 2 * (s + X[:, 0] ** 2 - 1))),
        "rare categories": (_categories, lambda r, X, s: _event(r, 4 * s - 3 * X[:, 0])),
        "sparse amounts": (_amounts, lambda r, X, s: _event(r, 4 * s - 3 * X[:, 0] - 2)),
        "four classes": (_normal, lambda r, X, s: (2 * X + r.gumbel(size=X.shape)).argmax(axis=1)),
        "ordered classes": (_normal, lambda r, X, s: np.digitize(s + _noise(r, s) / 2, [-1, 1])),
    }.items()
}


def _blobs(shares, gap, spreads=1.0, columns=2, noise=Generator.standard_normal) -> Shape:
    """Neighbouring centres are ``gap`` apart, on a circle."""

    def draw(rng, size):
        count = len(shares)
        angles = 2 * np.pi * np.arange(count) / count
        centres = np.zeros((count, columns))
        centres[:, :2] = np.column_stack([np.cos(angles), np.sin(angles)])
        centres *= gap / (2 * np.sin(np.pi / count))
        y = np.repeat(np.arange(count), np.rint(size * np.divide(shares, sum(shares))).astype(int))
        scales = np.broadcast_to(spreads, count)[y, None]
        return centres[y] + scales * noise(rng, (y.size, columns)), y

    return draw


CLUSTERS: dict[str, Shape] = {
    "equal": _blobs([1, 1, 1], 8),
    "overlapping": _blobs([1, 1, 1, 1], 3),
    "three of 5%": _blobs([17, 1, 1, 1], 28, columns=4),
    "two of 1%": _blobs([98, 1, 1], 60),
    "one of 20%, very far": _blobs([4, 1], 1000),
    "twelve, of falling size": _blobs(list(0.75 ** np.arange(12)), 20),
    "unequal spreads": _blobs([1, 1, 1], 12, [0.3, 1, 3]),
    "small and wide": _blobs([9, 9, 2], 40, [0.5, 0.5, 6]),
    "fifty columns": _blobs([10, 5, 1, 1], 25, columns=50),
    "stretched": _blobs([6, 3, 1], 16, noise=lambda r, shape: r.normal(0, [3, 0.3], shape)),
    "long-tailed": _blobs([6, 3, 1], 12, noise=lambda r, shape: r.standard_t(3, shape)),
    "skewed": _blobs([6, 3, 1], 12, noise=lambda r, shape: r.lognormal(size=shape)),
    "whole numbers": _blobs([6, 3, 1], 6, noise=lambda r, shape: r.poisson(0.5, shape)),
}
