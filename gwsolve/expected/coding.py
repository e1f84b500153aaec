"""A table as numbers that trees and a linear model can both use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from gwsolve.arguments.arrays import Floats, Indices
from gwsolve.expected.folds import Folds
from gwsolve.expected.level_means import held_out_means, shrunk_means
from gwsolve.tables.features import level_codes, ordered_values

#: As many as scikit-learn's boosting can tell apart, less one for the gaps.
_BINS = 254
_QUANTILE_ROWS = 200_000
#: With fewer rows than this to a level, its mean would give away its own rows' losses.
_ROWS_A_LEVEL = 500
#: Trees see this many columns at most. More cost time, and mostly offer chance splits.
MOST_COLUMNS = 100
#: Products of columns that are added at most. Each costs the trees as much as a column.
_MOST_PRODUCTS = 8


@dataclass(frozen=True, eq=False)
class CodedTable:
    """``columns[j]`` is the position, in the caller's table, of `matrix`'s column j.

    ``numbers`` are standardised ranks or, if sparse, values of at most 1 in size.
    """

    numbers: Any
    categories: list[Indices]
    columns: Indices

    @classmethod
    def of(cls, table: pd.DataFrame | sparse.csr_array) -> "CodedTable":
        if sparse.issparse(table):
            used, columns = np.unique(table.indices, return_inverse=True)
            largest = np.full(used.size, np.finfo(float).tiny)
            np.maximum.at(largest, columns, np.abs(table.data))
            parts = (table.data / largest[columns], columns.astype(np.int32), table.indptr)
            return cls(sparse.csr_array(parts, (table.shape[0], used.size)), [], used)
        ranks, categories = {}, {}
        for position, (_, column) in enumerate(table.items()):
            if (values := ordered_values(column)) is None:
                categories[position] = level_codes(column, len(table))[0]
            else:
                ranks[position] = _ranks(values)
        numbers = np.array([*ranks.values()], np.float32).reshape(len(ranks), len(table)).T
        return cls(numbers, [*categories.values()], np.array([*ranks, *categories], np.intp))

    def matrix(self, values: Floats, weights: Floats, folds: Folds, known: np.ndarray) -> Any:
        """Every row, with each category as its mean of ``values`` over the ``known`` rows."""
        means = [
            shrunk_means(values, weights, codes, known)[codes]
            if codes.size >= _ROWS_A_LEVEL * (codes.max() + 1)
            else held_out_means(values, weights, codes, folds, known)
            for codes in self.categories
        ]
        if not means:
            return self.numbers
        return np.column_stack([self.numbers, *map(_ranks, means)])


def most_related(matrix: Any, values: Floats, weights: Floats) -> Indices:
    """The `MOST_COLUMNS` columns that, or whose squares, correlate most with ``values``."""
    if matrix.shape[1] <= MOST_COLUMNS:
        return np.arange(matrix.shape[1])
    weights = weights / weights.sum()
    pull = weights * (values - weights @ values)
    scores = np.zeros(matrix.shape[1])
    for terms in (matrix, matrix * matrix):
        variances = (terms * terms).T @ weights - (terms.T @ weights) ** 2
        # A column with a row or two can match them by chance, so it counts as having a few more.
        variances += 3 * (weights @ weights) * (terms * terms).max()
        scores = np.maximum(scores, (terms.T @ pull) ** 2 / np.maximum(variances, 1e-300))
    return np.sort(np.argsort(-scores, kind="stable")[:MOST_COLUMNS])


def hidden_products(matrix: np.ndarray, values: Floats, weights: Floats) -> np.ndarray:
    """Products of two columns that go with ``values`` beyond chance, and more than either does.

    Trees split on one column at a time, so they find such a pair only by luck.
    """
    pull = (weights * (values - weights @ values / weights.sum())).astype(np.float32)
    pull /= np.abs(pull).max() or 1.0
    terms = np.column_stack([np.ones_like(pull), matrix])
    pulled = terms * pull[:, None]
    variances = (pulled * pulled).T @ (terms * terms)
    scores = (pulled.T @ terms) ** 2 / np.maximum(variances, np.finfo(np.float32).tiny)
    first, second = np.triu_indices(matrix.shape[1], 1)
    paired, alone = scores[first + 1, second + 1], scores[0, 1:]
    # Noise lifts one of m squared z-scores past 2·log(m) + 6 in about one table of a hundred.
    chance = 2 * np.log(paired.size or 1) + 6
    found = np.flatnonzero(paired > np.maximum(chance, np.maximum(alone[first], alone[second])))
    found = found[np.argsort(-paired[found], kind="stable")[:_MOST_PRODUCTS]]
    return np.asarray(matrix[:, first[found]] * matrix[:, second[found]])


def _ranks(values: Floats) -> np.ndarray:
    """Standardised numbers of quantile bins. Gaps are a bin below the rest."""
    is_present = ~np.isnan(values)
    edges = np.unique(values[is_present][:: 1 + values.size // _QUANTILE_ROWS])
    if edges.size > _BINS:
        # Quantiles of the distinct values, so that one common value does not use up the bins.
        edges = edges[np.linspace(0, edges.size - 1, _BINS + 1)[1:].astype(int)]
    bins = np.where(is_present, np.searchsorted(edges[:-1], values), -1).astype(np.float32)
    return (bins - bins.mean()) / (bins.std() or np.float32(1))
