"""Turn the columns of a data frame into coordinates in which distance means something."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from gwsolve.arguments.arrays import Floats

#: The most frequent levels of a categorical column get a coordinate each; the rest share one.
MAX_LEVELS = 30


def as_frame(X: Any) -> pd.DataFrame:
    """A data frame with distinct text column names and a plain index."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    elif hasattr(X, "toarray"):
        X = X.toarray()
    if not isinstance(X, pd.DataFrame | pd.Series | dict) and np.ndim(X) not in (1, 2):
        raise ValueError(f"X must have one row a sample, but has {np.ndim(X)} dimensions")
    frame = pd.DataFrame(X).infer_objects().reset_index(drop=True)
    names = [f"x{name}" if isinstance(name, int) else str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"X has more than one column called {repeated!r}; rename them")
    return frame.set_axis(names, axis=1)


def ordered_values(column: pd.Series) -> Floats | None:
    """A numeric or date column as floats (dates in seconds) with NaN gaps; otherwise ``None``."""
    if column.dtype == object:
        kind = types.infer_dtype(column, skipna=True)
        if kind in ("date", "datetime"):
            column = pd.to_datetime(column, utc=True)
        elif kind in ("decimal", "floating", "integer", "mixed-integer-float"):
            column = pd.to_numeric(column)
    if types.is_datetime64_any_dtype(column):
        column = column.dt.tz_localize(None) - pd.Timestamp(0).as_unit("s")
    if types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    if not types.is_numeric_dtype(column) or types.is_bool_dtype(column):
        return None
    values = column.to_numpy(np.float64, na_value=np.nan)
    if np.isinf(values).any():
        row = int(np.argmax(np.isinf(values)))
        raise ValueError(f"column {column.name!r} is infinite in row {row}; correct or drop it")
    return values


def level_codes(column: pd.Series, most: int) -> tuple[np.ndarray, list[Any]]:
    """Codes by falling frequency, and their levels, missing included. ``most`` is the rest."""
    if column.dtype == object:
        column = column.astype(str).where(column.notna())
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    order = np.argsort(-np.bincount(codes), kind="stable")
    return np.minimum(np.argsort(order)[codes], most), [levels[level] for level in order[:most]]


def standardised(values: Floats) -> Floats:
    """Columns with mean 0 and variance 1, at any scale. Constant ones become 0."""
    centred = values - values[0]
    centred /= np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)
    centred -= centred.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1.0)


def encode_features(frame: Any) -> Floats:
    """A numeric matrix for `knn_graph`, in which every column has a like say.

    Numbers and dates are standardised; a gap takes the median and sets a 0/1 coordinate.
    Categories are one-hot, so two levels are as far apart as two typical numbers.
    Constant columns are left out.

    >>> encode_features(pd.DataFrame({"age": [20, 40], "town": ["Ayr", "Ely"], "year": 2020}))
    array([[-1.,  1.,  0.],
           [ 1.,  0.,  1.]])
    """
    if isinstance(frame, np.ndarray) and frame.ndim == 2 and frame.dtype.kind in "iuf":  # noqa: SIM102
        if frame.size and np.isfinite(frame).all() and (varies := np.ptp(frame, axis=0) != 0).any():
            return standardised(frame[:, varies].astype(np.float64))
    frame = as_frame(frame)
    blocks = [block for name in frame for block in _coordinates(frame[name])]
    return np.column_stack(blocks).astype(np.float64) if blocks else np.zeros((len(frame), 1))


def _coordinates(column: pd.Series) -> list[np.ndarray]:
    values = ordered_values(column)
    if values is None:
        codes, _ = level_codes(column, MAX_LEVELS)
        return [codes[:, None] == np.arange(codes.max() + 1)] if codes.any() else []
    missing = np.isnan(values)
    if missing.all():
        return []
    if missing.any():
        values = np.where(missing, np.median(values[~missing]), values)
    return [block for block in (standardised(values), missing) if block.any()]
