"""A data frame as numbers for the built-in models, in the same way at ``fit`` and ``predict``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from gwsolve.arguments.arrays import Floats
from gwsolve.tables.features import as_frame, ordered_values

#: With more levels than this in all, nearly every cell is zero, and the matrix is kept sparse.
_DENSE_LEVELS = 300


@dataclass(frozen=True, eq=False)
class FrameEncoder:
    """Numbers and dates stay in place, with their median in any gap. After them come a 0/1 column
    for each of them that had gaps, and one for each level of a category. A new level sets none.
    """

    names: list[str]
    medians: dict[str, float]
    with_gaps: list[str]
    levels: dict[str, pd.Index]

    @classmethod
    def of(cls, X: Any) -> "FrameEncoder":
        frame = as_frame(X)
        if frame.empty:
            raise ValueError(f"X needs a row and a column, but has shape {frame.shape}")
        encoder = cls(list(frame), {}, [], {})
        for name, column in frame.items():
            if (values := _numbers(column)) is None:
                encoder.levels[name] = pd.Index(_labels(column).unique()).sort_values()
                continue
            is_gap = np.isnan(values)
            encoder.medians[name] = 0.0 if is_gap.all() else float(np.median(values[~is_gap]))
            if is_gap.any():
                encoder.with_gaps.append(name)
        return encoder

    def get_feature_names_out(self) -> np.ndarray:
        """The name of each column of `transform`, and so of each coefficient."""
        gaps = [f"{name} is missing" for name in self.with_gaps]
        levels = [f"{name}={level}" for name, known in self.levels.items() for level in known]
        return np.array([*self.medians, *gaps, *levels], dtype=object)

    def transform(self, X: Any) -> Any:
        frame = as_frame(X).set_axis(self.names, axis=1)
        values = {name: _required_numbers(frame[name]) for name in self.medians}
        columns = [np.nan_to_num(values[name], nan=self.medians[name]) for name in values]
        columns += [np.isnan(values[name]) for name in self.with_gaps]
        numbers = np.array(columns, np.float64).reshape(len(columns), len(frame)).T
        if not self.levels:
            return numbers
        blocks = [_one_hot(frame[name], known) for name, known in self.levels.items()]
        matrix = sparse.hstack([sparse.csr_array(numbers), *blocks], format="csr")
        return matrix if sum(map(len, self.levels.values())) > _DENSE_LEVELS else matrix.toarray()


def encoded(X: Any, encoder: FrameEncoder | None) -> Any:
    """A built-in model's features, from an array that is already checked, or from a frame."""
    if encoder:
        return encoder.transform(X)
    return check_array(X, accept_sparse="csr", dtype=np.float64) if hasattr(X, "columns") else X


def needs_encoding(X: Any) -> bool:
    """Sparse columns go to scikit-learn, which keeps them sparse."""
    if not isinstance(X, pd.DataFrame):
        return hasattr(X, "to_pandas")
    return not all(isinstance(kind, pd.SparseDtype) for kind in X.dtypes)


def _numbers(column: pd.Series) -> Floats | None:
    if pd.api.types.is_bool_dtype(column) and not isinstance(column.dtype, pd.CategoricalDtype):
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan))
    return ordered_values(column)


def _required_numbers(column: pd.Series) -> Floats:
    values = np.full(len(column), np.nan) if column.isna().all() else _numbers(column)
    if values is None:
        try:
            return np.asarray(pd.to_numeric(column.astype(object)), np.float64)
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"column {column.name!r} held numbers in fit, but not here: {error}; convert it"
            ) from None
    return values


def _labels(column: pd.Series) -> pd.Series:
    """As text, so that a level is the same whatever the column's type. A gap is the empty one."""
    codes, levels = pd.factorize(column)
    texts = [f"{x:.0f}" if isinstance(x, float) and x.is_integer() else str(x) for x in levels]
    return pd.Series(np.array([*texts, ""], dtype=object)[codes])


def _one_hot(column: pd.Series, levels: pd.Index) -> sparse.csr_array:
    codes = levels.get_indexer(_labels(column))
    rows = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(rows.size), (rows, codes[rows])), (codes.size, levels.size))
