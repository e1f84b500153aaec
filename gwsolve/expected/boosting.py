"""Cross-fitted regression on a table: boosted trees, blended with a linear model.

One trial on a fifth of the rows chooses the trees' size, their number and the blend. Choosing
them on every fold's own losses would let noise inflate what is measured there.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from gwsolve.arguments.arrays import Floats
from gwsolve.expected.coding import CodedTable, hidden_products, most_related
from gwsolve.expected.folds import Folds

#: By the number of leaves. Small trees suit a few simple effects, and large ones many
#: interactions. A small tree can overfit little, so it takes longer steps.
_STUMP, _SMALL, _LARGE = 2, 6, 48
_LEARNING_RATES = {_STUMP: 0.5, _SMALL: 0.2, _LARGE: 0.1}
#: A size that loses the trial by this many standard errors is dropped. Otherwise both are kept.
_CLEARLY = 2.0
#: The trial doubles the trees while the best number is among the last quarter.
_TREES = (32, 64, 128, 256)
#: A trial on few rows can miss a real effect, so some trees are always grown.
_FEWEST_TREES = 10
#: More rows than this barely improve a fit.
_MOST_ROWS = 200_000
#: The linear model expects to explain about one part in this many of the losses' variance.
_NOISE_TO_SIGNAL = 20.0
#: Shrunk models need stretching, but a nearly constant one could be stretched without limit.
_LARGEST_SHARE = 3.0


class Recipe(NamedTuple):
    """``trees`` maps a size of tree to how many to grow. Those sizes' predictions are averaged."""

    trees: dict[int, int]
    tree_share: float = 1.0
    linear_share: float = 0.0


def quick(trees: int) -> Recipe:
    """For a yes-or-no question, where finding most of an effect is enough."""
    return Recipe({_SMALL: trees})


def additive(trees: int) -> Recipe:
    """A curve for each column, and no interactions."""
    return Recipe({_STUMP: trees})


def boosted(
    values: Floats, weights: Floats, table: CodedTable, folds: Folds, recipe: Recipe | None = None
) -> Floats:
    """Each row's prediction from the other folds. Without a ``recipe``, ``values`` have mean 0."""
    predictions = np.zeros(values.size)
    if not table.columns.size:
        return predictions

    def split_off(is_test: np.ndarray) -> Split:
        split = Split.of(values, weights, table, folds, is_test)
        return split if is_given else split.with_products()

    is_given = recipe is not None
    recipe = recipe or _trial(split_off(folds.labels < folds.count / 5))
    for fold in range(folds.count):
        split = split_off(folds.labels == fold)
        boosters = [split.grow(split.booster(size), count) for size, count in recipe.trees.items()]
        average = np.mean([each.predict(split.narrow[split.test]) for each in boosters], axis=0)
        predictions[split.test] = recipe.tree_share * average
        if recipe.linear_share:
            predictions[split.test] += recipe.linear_share * split.linear()
    return predictions


@dataclass(frozen=True, eq=False)
class Split:
    """Training and test rows, with every column (``wide``) and the trees' own (``narrow``)."""

    values: Floats
    weights: Floats
    train: np.ndarray
    test: np.ndarray
    wide: Any
    narrow: np.ndarray
    seed: int

    @classmethod
    def of(
        cls, values: Floats, weights: Floats, table: CodedTable, folds: Folds, is_test: np.ndarray
    ) -> "Split":
        train, wide = np.flatnonzero(~is_test), table.matrix(values, weights, folds, ~is_test)
        if train.size > _MOST_ROWS:
            train = np.random.default_rng(folds.seed).choice(train, _MOST_ROWS, replace=False)
        narrow = wide[:, most_related(wide, values, weights * ~is_test)]
        narrow = narrow.astype(np.float32).toarray() if sparse.issparse(narrow) else narrow
        return cls(values, weights, train, np.flatnonzero(is_test), wide, narrow, folds.seed)

    def with_products(self) -> "Split":
        if sparse.issparse(self.wide):
            return self
        known = np.zeros(self.values.size)
        known[self.train] = self.weights[self.train]
        products = hidden_products(self.narrow, self.values, known)
        if not products.size:
            return self
        wide, narrow = (np.hstack([each, products]) for each in (self.wide, self.narrow))
        return replace(self, wide=wide, narrow=narrow)

    @property
    def sample_weight(self) -> Floats | None:
        weights = self.weights[self.train]
        return weights / weights.mean() if np.ptp(weights) else None

    def booster(self, leaves: int) -> Any:
        return HistGradientBoostingRegressor(
            learning_rate=_LEARNING_RATES[leaves],
            max_leaf_nodes=leaves,
            min_samples_leaf=int(np.clip(np.sqrt(self.train.size) / 8, 5, 50)),
            max_features=0.5 if self.narrow.shape[1] > 2 else 1.0,
            early_stopping=False,
            warm_start=True,
            random_state=self.seed + int(self.test[0]) % 1000,
        )

    def grow(self, booster: Any, trees: int) -> Any:
        booster.set_params(max_iter=trees)
        return booster.fit(self.narrow[self.train], self.values[self.train], self.sample_weight)

    def linear(self) -> Floats:
        known = self.wide[self.train].astype(np.float64)
        energy = float((known * known).sum()) / self.train.size or 1.0
        model = Ridge(_NOISE_TO_SIGNAL * energy).fit(
            known, self.values[self.train], self.sample_weight
        )
        return np.asarray(model.predict(self.wide[self.test]), np.float64)

    def scaled(self, values: Floats) -> Floats:
        """Values on the test rows, such that their squared length is their weighted variance."""
        weights = self.weights[self.test] / self.weights[self.test].sum()
        return (values - weights @ values) * np.sqrt(weights)


class _Stage(NamedTuple):
    error: float
    trees: int
    predictions: Floats


def _trial(split: Split) -> Recipe:
    target = split.scaled(split.values[split.test])
    stages = {leaves: _best_stage(split, leaves, target) for leaves in (_SMALL, _LARGE)}
    gains = (stages[_SMALL].predictions - target) ** 2 - (stages[_LARGE].predictions - target) ** 2
    if abs(gains.sum()) > _CLEARLY * gains.std() * np.sqrt(gains.size):
        del stages[_SMALL if gains.sum() > 0 else _LARGE]
    average = np.mean([stage.predictions for stage in stages.values()], axis=0)
    members = np.column_stack([average, split.scaled(split.linear())])
    # The trial is noisy, so its blend goes only half of the way from the trees alone.
    trees, linear = np.minimum(nnls(members, target)[0], _LARGEST_SHARE)
    counts = {leaves: stage.trees for leaves, stage in stages.items()}
    return Recipe(counts, tree_share=(1 + trees) / 2, linear_share=linear / 2)


def _best_stage(split: Split, leaves: int, target: Floats) -> _Stage:
    booster, best = split.booster(leaves), _Stage(np.inf, 0, target)
    for trees in _TREES:
        stages = split.grow(booster, trees).staged_predict(split.narrow[split.test])
        for count, predictions in enumerate(map(split.scaled, stages), 1):
            error = float(np.sum((predictions - target) ** 2))
            if count >= _FEWEST_TREES and error < best.error:
                best = _Stage(error, count, predictions)
        if best.trees <= 0.75 * trees:
            break
    return best
